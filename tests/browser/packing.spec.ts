// The two files that web/pack.ts writes.

import { readFileSync, statSync } from "node:fs";

import { expect, test } from "@playwright/test";

import { PAGE, VIEWER } from "./support.ts";

test("the page is under 11 MB, and the viewer under 2 MB", () => {
  expect(statSync(PAGE).size).toBeLessThan(11e6);
  expect(statSync(VIEWER).size).toBeLessThan(2e6);
});

test("the viewer holds each of the CLI's markers once", () => {
  expect(readFileSync(VIEWER, "utf8").match(/<!--quantscope:(?!place)\w+-->/g)).toEqual([
    "<!--quantscope:report-->",
    "<!--quantscope:bundle-->",
    "<!--quantscope:baseline-->",
  ]);
});
