const PALETTE = {{ charts.PALETTE | tojson }};
const byId = (id) => document.getElementById(id);
const dataOf = (id) => JSON.parse(byId(id).textContent);
// Plotly reads some HTML in its labels, so users' text is escaped.
const asText = (value) => String(value).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const PLOT_OPTIONS = { displayModeBar: false, responsive: true };

// Each picture is stored once, and shown wherever an <image> names it.
const pictures = dataOf("pictures");
for (const image of document.querySelectorAll("image[data-picture]")) {
  image.setAttribute("href", pictures[image.dataset.picture]);
}

// One chart at a time, so that the page answers meanwhile. One inside a closed <details> has no width yet, and waits.
function drawNextPlot() {
  const plot = [...document.querySelectorAll(".plot:not(.js-plotly-plot)")].find((each) => !each.closest("details:not([open])"));
  if (!plot) return false;
  const chart = JSON.parse(plot.querySelector("script").textContent);
  Plotly.newPlot(plot, chart.data, chart.layout, PLOT_OPTIONS).then(() => {
    // A view box lets the chart shrink onto paper.
    for (const layer of plot.querySelectorAll(".main-svg")) layer.setAttribute("viewBox", `0 0 ${layer.getAttribute("width")} ${layer.getAttribute("height")}`);
  });
  plot.on("plotly_relayout", () => plot.querySelectorAll(".main-svg").forEach((layer) => layer.removeAttribute("viewBox")));
  return true;
}
function drawPlots() {
  if (drawNextPlot()) setTimeout(drawPlots);
  else document.body.dataset.ready = "yes";
}
function whenSeen(element, action) {
  const observer = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    observer.disconnect();
    action();
  }, { rootMargin: "300px" });
  observer.observe(element);
}
document.addEventListener("toggle", drawPlots, true);
addEventListener("beforeprint", () => { while (drawNextPlot()); });
setTimeout(drawPlots);
