// The script of viewer.html, in which the CLI has put a written report and its bundle.

import { inBackground } from "../common/background.ts";
import { decode } from "../common/payloads.ts";
import { Workspace } from "./workspace.ts";

const workspace = new Workspace();
Object.assign(window, { quantscope: workspace.hooks() });
inBackground(decode("bundle").then((bundle) => workspace.open(bundle)));
