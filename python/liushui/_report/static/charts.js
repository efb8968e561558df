// Draws each chart, switches its views, and swaps the colours of up and down.
(async () => {
  "use strict";

  const root = document.documentElement;
  const [up, down] = ["--up", "--down"].map((name) => root.style.getPropertyValue(name).trim());
  // On a touch screen, dragging must scroll the page.
  const touch = matchMedia("(pointer: coarse)").matches;
  const config = {
    responsive: true,
    displaylogo: false,
    displayModeBar: touch ? false : "hover",
    modeBarButtons: [["resetScale2d", "toImage"]],
    locale: "page",
  };
  const dictionary = JSON.parse(document.getElementById("plotly-words").textContent);
  Plotly.register({ moduleType: "locale", name: "page", dictionary, format: {} });
  let swapped = false;

  function recolor(_, value) {
    if (typeof value !== "string") return value;
    if (value.startsWith(up)) return value.replace(up, down);
    return value.startsWith(down) ? value.replace(down, up) : value;
  }

  // Plotly scales the price axis to all of the candles, rather than to those in view.
  function fitCandles(chart) {
    const [candles] = chart.data;
    if (candles?.type !== "candlestick") return undefined;
    const [from, to] = chart.layout.xaxis.range;
    const inView = (prices) =>
      prices.slice(Math.max(0, Math.floor(from)), Math.ceil(to) + 1).filter(Number.isFinite);
    const low = Math.min(...inView(candles.low));
    const high = Math.max(...inView(candles.high));
    const margin = (high - low || Math.abs(high) / 10) * 0.08;
    return margin > 0 && Plotly.relayout(chart, { "yaxis.range": [low - margin, high + margin] });
  }

  const viewsOf = (chart) => chart.closest("article").querySelector("script").textContent;

  async function draw(chart) {
    const views = JSON.parse(viewsOf(chart), swapped ? recolor : undefined);
    const { data, layout } = views[chart.dataset.view ?? 0];
    await Plotly.newPlot(chart, data, touch ? { ...layout, dragmode: false } : layout, config);
    await fitCandles(chart);
    chart.on("plotly_relayout", (change) => "yaxis.range" in change || fitCandles(chart));
  }

  const charts = [...document.querySelectorAll(".chart")];

  async function drawAll(chosen) {
    delete root.dataset.drawn;
    for (const chart of chosen) {
      await draw(chart);
      await new Promise((resolve) => setTimeout(resolve)); // lets the page be read meanwhile
    }
    root.dataset.drawn = "";
  }

  for (const chart of charts) {
    const buttons = [...chart.closest("article").querySelectorAll(".views button")];
    buttons.forEach((button, view) =>
      button.addEventListener("click", () => {
        for (const other of buttons) other.setAttribute("aria-pressed", other === button);
        chart.dataset.view = view;
        draw(chart);
      }),
    );
  }

  document.getElementById("swap-colors").addEventListener("click", () => {
    swapped = !swapped;
    root.style.setProperty("--up", swapped ? down : up);
    root.style.setProperty("--down", swapped ? up : down);
    const isColored = (chart) => [up, down].some((color) => viewsOf(chart).includes(color));
    drawAll(charts.filter(isColored));
  });

  await drawAll(charts);
})();
