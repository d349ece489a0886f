// The two files that web/pack.ts writes.

import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

import { expect, test } from "@playwright/test";

import { demo, Driver, PAGE, VIEWER } from "./support.ts";

test("the page is under 9 MB, and the viewer under 2 MB", () => {
  expect(statSync(PAGE).size).toBeLessThan(9e6);
  expect(statSync(VIEWER).size).toBeLessThan(2e6);
});

test("the viewer holds each of the CLI's markers once", () => {
  expect(readFileSync(VIEWER, "utf8").match(/<!--quantscope:\w+-->/g)).toEqual([
    "<!--quantscope:report-->",
    "<!--quantscope:bundle-->",
  ]);
});

test("served from a sub-path, the page works and may not call even its server", async ({
  page,
}) => {
  const requested: (string | undefined)[] = [];
  const server = createServer((request, response) => {
    requested.push(request.url);
    response.setHeader("Content-Type", "text/html").end(readFileSync(PAGE));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  try {
    await page.goto(`http://127.0.0.1:${(server.address() as AddressInfo).port}/tools/quantscope/`);
    const app = new Driver(page);
    // Take the way of browsers without handles, which Chromium can follow only off file://.
    await page.evaluate("delete DataTransferItem.prototype.getAsFileSystemHandle");
    await app.drop([demo.folder]);
    await expect(page.getByTestId("file-list")).toContainText("200 images");
    await page.getByLabel("--samples").fill("2");
    await app.click("run");
    expect((await app.analysis()).samples).toBe(2);

    await expect(page.evaluate(() => fetch("/elsewhere"))).rejects.toThrow("Failed to fetch");
    expect(requested).toEqual(["/tools/quantscope/"]);
  } finally {
    server.close();
  }
});
