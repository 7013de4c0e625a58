// The tabs under the pictures.
import { recall, remember } from "./address.js";
import { find, make } from "./dom.js";

// `onShow` gets the id of the panel that is now visible.
export function makeTabs(onShow) {
  const panels = [...document.querySelectorAll("[role=tabpanel]")];
  const tabs = panels.map(({ id, ariaLabel }) => make("button", { id: `tab-${id}`, role: "tab" }, ariaLabel));
  const show = (id) => {
    panels.forEach((panel, i) => {
      panel.hidden = panel.id !== id;
      tabs[i].ariaSelected = !panel.hidden;
    });
    onShow(id);
  };
  panels.forEach(({ id }, i) => {
    tabs[i].onclick = () => {
      remember("tab", id);
      show(id);
    };
  });
  find("nav").append(...tabs);
  show((panels.find((panel) => panel.id === recall("tab")) ?? panels[0]).id);
}
