// The script of index.html.

import { inBackground } from "../common/background.ts";
import { loadFonts } from "../viewer/fonts.ts";
import { Workspace } from "../viewer/workspace.ts";
import { acceptFiles } from "./file_intake.ts";
import { Page } from "./page.ts";

const workspace = new Workspace();
Object.assign(window, { quantscope: workspace.hooks() });
acceptFiles(new Page(workspace));
inBackground(loadFonts());
