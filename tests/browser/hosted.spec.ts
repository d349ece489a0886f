// What needs a server.

import { copyFileSync } from "node:fs";
import { dirname, relative } from "node:path";

import { expect } from "@playwright/test";

import { test } from "./fixtures.ts";
import { compareInCli, demo, PAGE, runCli } from "./support.ts";

test("the page works under a sub-path, and asks the server for nothing more", async ({
  app,
  page,
}) => {
  const requested: string[] = [];
  page.on(
    "request",
    (request) => request.url().startsWith("http") && requested.push(request.url()),
  );
  await app.open();
  // Take the way of browsers without handles, which Chromium can follow only off file://.
  await page.evaluate("delete DataTransferItem.prototype.getAsFileSystemHandle");
  await app.drop([demo.folder]);
  await expect(page.getByTestId("file-list")).toContainText("200 images");
  await page.getByTestId("samples").fill("2");
  await app.click("run");
  expect((await app.analysis()).samples).toBe(2);
  expect(requested).toEqual([app.addressOf(PAGE)]);
});

test("?bundle= opens a hosted bundle, in the view of the address", async ({ app, report }) => {
  const layer = String(report.inGraphOrder[1]);
  await app.open(
    PAGE,
    `?bundle=${relative(dirname(PAGE), report.bundle)}#view=graph&layer=${encodeURIComponent(layer)}`,
  );
  expect(await app.analysis()).toEqual(report.analysis);
  expect(await app.state()).toMatchObject({ view: "graph", layer });
});

test("a bundle that is missing or elsewhere is refused, and the page stays usable", async ({
  app,
  page,
  server,
  report,
}) => {
  await app.open(PAGE, "?bundle=missing.qscope");
  await expect(page.getByTestId("error")).toContainText("the server answers 404");
  // The same server, which under another name is another origin.
  const elsewhere = server.addressOf(report.bundle).replace("127.0.0.1", "localhost");
  await app.open(PAGE, `?bundle=${elsewhere}`);
  await expect(page.getByTestId("error")).toContainText("no server but its own");

  await app.pick(report.bundle);
  expect(await app.analysis()).toEqual(report.analysis);
  expect(new URL(page.url()).search).toBe("");
});

test("the policy stops a request to another origin", async ({ page, server }) => {
  await page.goto(server.addressOf(PAGE));
  const request = (address: string) =>
    page.evaluate(
      (to) =>
        fetch(to, { mode: "no-cors" }).then(
          () => true,
          () => false,
        ),
      address,
    );
  expect(await request(page.url())).toBe(true);
  expect(await request(page.url().replace("127.0.0.1", "localhost"))).toBe(false);
});

test("a site's index leads to each report, and to what has changed", async ({
  app,
  page,
  report,
}, info) => {
  const before = compareInCli(demo.float, demo.quantized, "-o", info.outputPath("monday"));
  copyFileSync(report.bundle, info.outputPath("tuesday <b>.qscope"));
  runCli(
    "report",
    info.outputPath("monday"),
    info.outputPath("tuesday <b>.qscope"),
    "--format",
    "site",
    "--with-samples",
    "-o",
    info.outputPath("site"),
  );
  const follow = async (name: string) => {
    await page.goto(`${app.addressOf(info.outputPath("site"))}/`);
    await page.getByRole("link", { name, exact: true }).click();
    await page.waitForLoadState();
    await app.idle();
  };
  await follow("monday");
  expect(await app.analysis()).toEqual(before);
  await follow("tuesday <b>");
  expect(await app.analysis()).toEqual(report.analysis);
  await follow("since monday");
  expect((await app.state()).view).toBe("changes");
});
