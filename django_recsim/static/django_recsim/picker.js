// Makes the filters of the admin's two-list picker match as our searches do. It takes the steps
// of engine/folding.py, whose patterns and table come in the picker's data-folding attribute.
(() => {
  "use strict";

  function fold(text, { ignored, replacements }) {
    const replaceVariants = (some) => Array.from(some, (each) => replacements[each] ?? each).join("");
    const bare = replaceVariants(text).normalize("NFKD").replace(new RegExp(ignored, "gu"), "");
    return replaceVariants(bare.toUpperCase().toLowerCase()).normalize("NFC").trim().replace(/\s+/g, " ");
  }

  // The admin has no hook for how its filter matches.
  const usualFilter = SelectBox.filter;
  SelectBox.filter = (id, query) => {
    // The list of what is chosen is made by the admin, and lacks the attribute.
    const { folding } = document.getElementById(id.replace(/_to$/, "_from")).dataset;
    if (!folding) return usualFilter(id, query);
    const rules = JSON.parse(folding);
    const matches = fold(query, rules).matchAll(new RegExp(rules.term, "gu"));
    const terms = Array.from(matches, ([, , phrase, word]) => phrase ?? word);
    for (const option of SelectBox.cache[id]) {
      const folded = fold(option.text, rules);
      option.displayed = Number(terms.every((term) => folded.includes(term)));
    }
    SelectBox.redisplay(id);
  };
})();
