// Each action names the text that was on the screen, so a second press cannot label the next one.
function action(key) {
  const search = document.getElementById("search");
  search.value = "";
  search.blur();
  return { key, turn: document.getElementById("text").dataset.turn };
}

document.addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  if (!search?.offsetParent || event.repeat || event.isComposing) return;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  // The top row of some keyboards has its digits under Shift.
  const key = event.key === "/" ? "/" : event.code.match(/^Digit([1-9])$/)?.[1] ?? event.key;
  const isSearching = event.target === search;
  if (key === "Enter" && event.target.closest("button:focus-visible, a")) return;
  if ((isSearching ? /^(Enter|Escape)$/ : /^([1-9]|Enter|ArrowLeft|ArrowRight)$/).test(key)) {
    event.preventDefault();
    event.stopPropagation();
    emitEvent("key", action(key));
  } else if (!isSearching && /^[\p{L}/]$/u.test(key)) {
    if (key === "/") event.preventDefault();
    search.focus();
  }
}, true);
