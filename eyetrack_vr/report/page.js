const figures = JSON.parse(document.getElementById("figures").textContent);
const config = {
  responsive: true,
  displaylogo: false,
  showSendToCloud: false,
  doubleClick: "reset",
  modeBarButtonsToRemove: ["select2d", "lasso2d", "autoScale2d"],
};

// Plotly is slow on an hour of points, so it gets only those in view, and only as many as there are pixels.
const COLUMNS = 1000;
const unpacked = ({ bdata }) => new Float32Array(Uint8Array.from(atob(bdata), (one) => one.charCodeAt(0)).buffer);
const whole = figures.traces.data.map((trace) => [unpacked(trace.x), unpacked(trace.y)]);

// Keeps the lowest and the highest value in each column. A line stays broken where the gap is wider than one.
function inView([x, y], [from, to]) {
  const width = (to - from) / COLUMNS, xs = [], ys = [];
  let column = NaN, low = -1, high = -1, last = -1;
  const flush = () => {
    for (const at of low < 0 ? [] : new Set([Math.min(low, high), Math.max(low, high), last])) {
      xs.push(x[at]);
      ys.push(y[at]);
    }
    low = high = -1;
  };
  for (let at = 0; at < x.length; at++) {
    if (isNaN(x[at]) || Math.max(x[at], x[at + 1] || x[at]) < from || Math.min(x[at], x[at - 1] || x[at]) > to) continue;
    const broken = last >= 0 && last < at - 1 && Math.abs(x[at] - x[last]) > width;
    if (broken || Math.floor(x[at] / width) !== column) flush();
    if (broken) {
      xs.push(null);
      ys.push(null);
    }
    column = Math.floor(x[at] / width);
    if (low < 0 || y[at] < y[low]) low = at;
    if (high < 0 || y[at] > y[high]) high = at;
    last = at;
  }
  flush();
  return { x: xs, y: ys };
}

// Trials keep all their points, which their labels go by.
const thinned = figures.traces.data.flatMap((trace, index) => (trace.text ? [] : [index]));
for (const index of thinned) {
  Object.assign(figures.traces.data[index], inView(whole[index], figures.traces.layout.xaxis.range));
}
for (const chart of document.querySelectorAll(".chart")) {
  Plotly.newPlot(chart, { ...figures[chart.id], config });
}
const traces = document.getElementById("traces");
traces.on("plotly_relayout", () => {
  const views = thinned.map((index) => inView(whole[index], traces.layout.xaxis.range));
  Plotly.restyle(traces, { x: views.map((view) => view.x), y: views.map((view) => view.y) }, thinned);
});
for (const link of document.querySelectorAll("a[data-from]")) {
  link.onclick = () => {
    Plotly.relayout(traces, { "xaxis.range": [link.dataset.from - 0.2, +link.dataset.to + 0.2] });
  };
}
