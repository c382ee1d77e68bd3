import { h } from "../dom.js";

/** The first page holds the newest. */
export function pager({ page, pages }, go) {
  const button = (label, to) =>
    h("button.repeats", { "data-key": label, disabled: to < 1 || to > pages, onclick: () => go(to) }, label);
  return (
    pages > 1 &&
    h(".row", button("Newer", page - 1), h("span.muted", `Page ${page} of ${pages}`), button("Older", page + 1))
  );
}
