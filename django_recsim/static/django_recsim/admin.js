// Fits our tables to narrow screens, and names the admin's own widgets for screen readers.
(() => {
  "use strict";

  // A table that is wider than its place shows each row as a block, with a label on each cell.
  // Only measuring can tell, since the width depends on the language and on the data.
  function fit(table) {
    const headings = [...table.tHead.rows[0].cells];
    for (const row of table.querySelectorAll("tbody > tr")) {
      if (row.cells.length !== headings.length) continue;
      const title = row.querySelector(":scope > :not(.action-checkbox)");
      title.classList.add("recsim-row-title");
      for (const cell of row.cells) {
        const heading = headings[cell.cellIndex];
        const label = (heading.querySelector(".text") ?? heading).textContent.trim();
        if (label && cell !== title) cell.dataset.label = label;
      }
    }
    const place = table.closest(".results, .module, form") ?? table.parentElement;
    let width = null;
    new ResizeObserver(() => {
      if (width === place.clientWidth) return;
      width = place.clientWidth;
      requestAnimationFrame(() => {
        table.classList.remove("recsim-stacked");
        const room = Math.min(width, table.parentElement.clientWidth);
        table.classList.toggle("recsim-stacked", table.offsetWidth > room + 1);
      });
    }).observe(place);
  }

  function nameWidgets() {
    // Select2 names its box by the chosen value alone, so an empty one has no name.
    for (const select of document.querySelectorAll("select.admin-autocomplete")) {
      const box = select.parentElement.querySelector("[role=combobox]");
      const label = select.labels[0];
      if (!box || !label) continue;
      label.id ||= `${select.id}_label`;
      box.setAttribute("aria-labelledby", `${label.id} select2-${select.id}-container`);
      box.querySelector("[role=textbox]")?.setAttribute("aria-labelledby", label.id);
    }
    // An element needs a role for its label to count.
    for (const icon of document.querySelectorAll(".selector .search-label-icon[aria-label]")) {
      icon.role = "img";
    }
  }

  addEventListener("DOMContentLoaded", () => {
    document.querySelectorAll("#content table:has(> thead)").forEach(fit);
  });
  // The admin makes its widgets when the page has loaded.
  addEventListener("load", () => setTimeout(nameWidgets));
})();
