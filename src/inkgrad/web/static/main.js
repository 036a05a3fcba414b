// Shows one of the two views. The address says which, so a reload stays in it.

import { about } from "./api.js";
import { byId } from "./dom.js";
import "./draw.js";
import "./read.js";

function showView() {
  const shown = location.hash === "#/read" ? "read" : "draw";
  for (const view of ["draw", "read"]) {
    byId(view).hidden = view !== shown;
    document.querySelector(`nav a[href="#/${view}"]`).ariaCurrent = view === shown ? "page" : null;
  }
}

byId("model").textContent = about.model;
addEventListener("hashchange", showView);
showView();
