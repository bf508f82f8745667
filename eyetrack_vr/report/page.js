const figures = JSON.parse(document.getElementById("figures").textContent);
const config = { responsive: true, displaylogo: false, showSendToCloud: false, modeBarButtonsToRemove: ["select2d", "lasso2d"] };
for (const chart of document.querySelectorAll(".chart")) {
  Plotly.newPlot(chart, { ...figures[chart.id], config });
}
for (const link of document.querySelectorAll("a[data-from]")) {
  link.onclick = () => {
    Plotly.relayout("traces", { "xaxis.range": [link.dataset.from - 0.2, +link.dataset.to + 0.2] });
  };
}
