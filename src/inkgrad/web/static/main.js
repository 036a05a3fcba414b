// Shows one of the views, and hands it what is dropped or pasted. The address says which, so a reload stays in it.

import { about, server } from "./api.js";
import { byId, currentView } from "./dom.js";
import "./draw/draw.js";
import { takeFormFiles } from "./form/form.js";
import "./read/read.js";
import { uploadDropped, uploadFiles } from "./read/uploads.js";

function showView() {
  for (const view of ["draw", "read", "form"]) {
    byId(view).hidden = view !== currentView();
    document.querySelector(`nav a[href="#/${view}"]`).ariaCurrent = view === currentView() ? "page" : null;
  }
  scrollTo(0, 0);
  byId(currentView()).dispatchEvent(new Event("shown"));
}

function showModel() {
  byId("model").textContent = about.model;
}

addEventListener("paste", ({ clipboardData, target }) => {
  // A spreadsheet's cell is copied as a picture too, but in a text field its text is what is meant.
  const isText = target instanceof HTMLInputElement && clipboardData.types.includes("text/plain");
  if (!clipboardData.files.length || isText) return;
  (currentView() === "form" ? takeFormFiles : uploadFiles)([...clipboardData.files]);
});
addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.toggle("dropping", event.dataTransfer.types.includes("Files"));
});
addEventListener("dragleave", (event) => event.relatedTarget || document.body.classList.remove("dropping"));
addEventListener("drop", (event) => {
  document.body.classList.remove("dropping");
  const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
  if (!items.length) return;
  event.preventDefault();
  const files = items.map((item) => item.getAsFile());
  if (currentView() === "form" || files.some((file) => file.name.endsWith(".toml"))) takeFormFiles(files);
  else uploadDropped(items);
});
addEventListener("hashchange", showView);
server.addEventListener("model", showModel);
showModel();
showView();
