// Each picture is stored once, and shown wherever an <image> names it.
const pictures = JSON.parse(document.getElementById("pictures").textContent);
for (const image of document.querySelectorAll("image[data-picture]")) {
  image.setAttribute("href", pictures[image.dataset.picture]);
}

// A chart inside a closed <details> has no width yet, so it waits until that opens.
function drawPlots() {
  for (const plot of document.querySelectorAll(".plot:not(.js-plotly-plot)")) {
    if (plot.closest("details:not([open])")) continue;
    const chart = JSON.parse(plot.querySelector("script").textContent);
    Plotly.newPlot(plot, chart.data, chart.layout, { displayModeBar: false, responsive: true });
  }
}
document.addEventListener("toggle", drawPlots, true);
drawPlots();
