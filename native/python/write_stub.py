"""Writes _commands.pyi: the functions of _commands.py, with a parameter for each of their options.

usage: write_stub.py OPTIONS.json OUT.pyi
"""

import ast
import runpy
import sys
from pathlib import Path

PACKAGE = Path(__file__).with_name("quantscope")


def main(table_path: Path, stub_path: Path) -> None:
    # The package itself cannot be imported before it is built.
    table = runpy.run_path(str(PACKAGE / "_table.py"))["read_table"](table_path)
    source = ast.parse((PACKAGE / "_commands.py").read_text())
    stub: list[ast.stmt] = []
    for node in source.body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            stub.append(node)
        if not isinstance(node, ast.FunctionDef) or node.name.startswith("_"):
            continue
        decorator = node.decorator_list.pop()
        assert isinstance(decorator, ast.Call)
        command = table[ast.literal_eval(decorator.args[0])]
        own = [parameter.arg for parameter in node.args.args + node.args.kwonlyargs]
        for option in command.keywords(own):
            annotation = ast.parse(option.annotation, mode="eval").body
            node.args.kwonlyargs.append(ast.arg(option.keyword, annotation))
            node.args.kw_defaults.append(ast.Constant(None))
        node.args.kwarg = None
        node.body = [ast.Expr(ast.Constant(command.docstring(ast.get_docstring(node), own)))]
        stub.append(node)
    stub_path.write_text(ast.unparse(ast.Module(stub, [])) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
