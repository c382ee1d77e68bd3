import { h } from "../dom.js";

/** A report's page, shown without scripts and without access to the workstation. */
export const reportFrame = (page, title) => h("iframe.report", { sandbox: true, title, srcdoc: page });
