// The pictures of pages and items. The server forbids caching, so the last few are kept here to show at once.

import { make } from "../dom.js";

const KEPT = 8;
const recent = new Map();

const query = (page) => (page.turned ? `?turned=${page.turned}` : "");
export const pageAddress = (page, kind = "image") => `api/pages/${page.id}/${kind}${query(page)}`;

/** Null for a field that was not found on its page. */
export function cropAddress(item) {
  if (item.isPage) return pageAddress(item.page, "thumbnail");
  if (item.field) return item.box && `api/${item.id}&of=${item.box}`;
  return `api/${item.id.replace("/checks/", "/crops/")}${query(item.page)}`;
}

/** The one element for this address, which starts loading now if it is new. */
export function picture(src) {
  const image = recent.get(src) ?? make("img", { src, alt: "", draggable: false, onerror: () => recent.delete(src) });
  recent.delete(src);
  recent.set(src, image);
  if (recent.size > KEPT) recent.delete(recent.keys().next().value);
  return image;
}
