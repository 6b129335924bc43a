const charts = [...document.querySelectorAll(".chart")];
const PRINT_WIDTH = 660; // fits A4 and US Letter

for (const chart of charts) {
  const { data, layout } = JSON.parse(chart.nextElementSibling.textContent);
  // On a touch screen, dragging must scroll the page and not zoom the chart.
  if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false;
  if (chart.clientWidth < 500) layout.font.size = 11;
  Plotly.newPlot(chart, data, layout, { displayModeBar: false, responsive: true, typesetMath: false });
}

function setWidth(width) {
  for (const chart of charts) Plotly.relayout(chart, { width, autosize: !width });
}
addEventListener("beforeprint", () => setWidth(PRINT_WIDTH));
addEventListener("afterprint", () => setWidth(null));

// A table that a phone would cut off shows each row as a list instead, with the headings as labels.
function stackWideTables() {
  for (const box of document.querySelectorAll(".table")) {
    if (box.scrollWidth <= box.clientWidth + 1) continue;
    const [head, ...rows] = box.querySelector("table").rows;
    for (const row of rows) {
      for (const cell of row.cells) cell.dataset.label = head.cells[cell.cellIndex].textContent;
    }
    box.classList.add("stacked");
  }
}
stackWideTables();
addEventListener("resize", stackWideTables);
