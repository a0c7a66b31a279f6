// A box's tooltip holds its details, one "name<tab>value" to a line. They reach the panel as text, never as markup.
const panel = document.querySelector("aside");

function choose(node) {
  document.querySelector(".chosen")?.classList.remove("chosen");
  panel.hidden = !node;
  if (!node) return;
  node.classList.add("chosen");
  const cell = (tag, text) => Object.assign(document.createElement(tag), { textContent: text });
  const rows = node.querySelector("title").textContent.split("\n").map((line) => line.split("\t"));
  panel.querySelector("dl").replaceChildren(...rows.flatMap(([name, value]) => [cell("dt", name), cell("dd", value)]));
}

document.addEventListener("click", ({ target }) => target.closest("dl") || choose(target.closest(".node")));
document.addEventListener("keydown", ({ key, target }) => {
  if (key === "Enter" || key === "Escape") choose(key === "Enter" ? target.closest(".node") : null);
});
