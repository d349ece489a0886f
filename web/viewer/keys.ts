// The keys that work wherever the focus is, unless something is being typed.

import { byId } from "../common/dom.ts";

/** Uses the control in sight that has this key, and returns whether there is one. */
function useControl(key: string): boolean {
  const control = Array.from(document.querySelectorAll<HTMLElement>("[aria-keyshortcuts]")).find(
    (each) => each.ariaKeyShortcuts === key && each.checkVisibility() && !each.matches(":disabled"),
  );
  control?.focus();
  if (!(control instanceof HTMLSelectElement)) control?.click();
  return Boolean(control);
}

/** `press` hands a key to the viewer, and tells whether it had a use for it. */
export function followKeys(press: (key: string) => boolean): void {
  const canvas = byId("canvas", HTMLCanvasElement);
  const search = byId("search", HTMLInputElement);

  const inSearch = (key: string): boolean => {
    if (key === "Enter") return press("n");
    if (key === "ArrowDown" || (key === "Escape" && !search.value)) canvas.focus();
    return key === "ArrowDown";
  };
  const anywhere = (key: string): boolean => {
    if (useControl(key)) return true;
    if (!canvas.checkVisibility()) return false;
    if (key === "/") search.select();
    else if (key === "?") byId("keys", HTMLElement).togglePopover();
    else if (press(key)) canvas.focus();
    else return false;
    return true;
  };

  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    // AltGr comes as Ctrl and Alt, and many layouts need it for the brackets.
    const isShortcut =
      (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
    if (isShortcut || event.isComposing) return;
    const isTyping =
      target instanceof Element &&
      target.matches("select, input:not([type=radio], [type=checkbox], [type=file])");
    // Away from the canvas, the arrows and their like are the page's.
    const isOurs = target === canvas || (key.length === 1 && !isTyping);
    if (target === search ? inSearch(key) : isOurs && anywhere(key)) event.preventDefault();
  });
}
