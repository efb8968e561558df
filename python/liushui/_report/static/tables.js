// Sorts, searches and pages each table. Cells arrive as text, and are only ever set as text.
(() => {
  "use strict";

  const LONG_TEXT = 40;
  const collator = new Intl.Collator(undefined, { numeric: true });

  function colorBySign(element) {
    const text = element.textContent;
    if (/[1-9]/.test(text)) element.classList.add(text.startsWith("-") ? "down" : "up");
  }

  const numberIn = (text) => parseFloat(text.replaceAll(",", "").replace("inf", "Infinity"));

  // Cells without a number go last, whichever the direction.
  function sorted(rows, column, isNumber, direction) {
    const keyed = rows.map((row) => [isNumber ? numberIn(row[column]) : row[column], row]);
    const compare = isNumber
      ? ([a], [b]) => Number.isNaN(a) - Number.isNaN(b) || direction * (a - b) || 0
      : ([a], [b]) => direction * collator.compare(a, b);
    return keyed.sort(compare).map(([, row]) => row);
  }

  function matching(rows, query) {
    const plain = (text) => text.toLowerCase().replaceAll(",", "");
    const terms = plain(query).split(/\s+/).filter(Boolean);
    if (terms.length === 0) return rows;
    return rows.filter((row) => {
      const text = plain(row.join(" "));
      return terms.every((term) => text.includes(term));
    });
  }

  function fillBody(table, headers, rows) {
    const body = table.tBodies[0];
    body.replaceChildren();
    for (const row of rows) {
      const line = body.insertRow();
      row.forEach((text, column) => {
        const cell = line.insertCell();
        cell.textContent = text;
        cell.className = headers[column].className;
        cell.classList.toggle("long", text.length > LONG_TEXT);
        if (cell.classList.contains("signed")) colorBySign(cell);
      });
    }
  }

  function showPlace(pager, first, last, count) {
    const output = pager.querySelector("output");
    const figures = { first: first + 1, last, count };
    output.textContent = count
      ? output.dataset.form.replace(/\{(\w+)\}/g, (_, name) => figures[name].toLocaleString("en"))
      : output.dataset.none;
    const [previous, next] = pager.querySelectorAll("button");
    previous.disabled = first === 0;
    next.disabled = last === count;
  }

  function setUp(table) {
    const panel = table.closest("article");
    const search = panel.querySelector("input");
    const pager = panel.querySelector(".pager");
    const headers = [...table.tHead.rows[0].cells];
    const pageRows = Number(table.dataset.pageRows);
    const original = JSON.parse(panel.querySelector("script").textContent);
    let ordered = original;
    let found = original;
    let first = 0;

    function show(from) {
      first = from;
      const last = Math.min(first + pageRows, found.length);
      fillBody(table, headers, found.slice(first, last));
      if (pager) showPlace(pager, first, last, found.length);
    }

    function filter() {
      found = matching(ordered, search?.value ?? "");
      show(0);
    }

    headers.forEach((header, column) =>
      header.addEventListener("click", () => {
        const ascending = header.getAttribute("aria-sort") !== "ascending";
        for (const other of headers) other.removeAttribute("aria-sort");
        header.setAttribute("aria-sort", ascending ? "ascending" : "descending");
        ordered = sorted(original, column, header.classList.contains("number"), ascending ? 1 : -1);
        filter();
      }),
    );
    search?.addEventListener("input", filter);
    for (const button of pager?.querySelectorAll("button") ?? []) {
      button.addEventListener("click", () => show(first + button.dataset.step * pageRows));
    }
    filter();
  }

  document.querySelectorAll("table").forEach(setUp);
  document.querySelectorAll("dd.signed").forEach(colorBySign);
})();
