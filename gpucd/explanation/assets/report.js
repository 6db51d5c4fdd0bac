// Turns each JSON script element into a searchable, sortable table. Data reaches the page only as text nodes.
"use strict";

const PAGE_SIZE = 15;
const collator = new Intl.Collator("en", { numeric: true });

function appendElement(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function formatCell(column, row) {
  const value = column.values[row];
  if (value === null) return "";
  if (column.type !== "rounded") return String(value);
  return value > 0 && value < 1e-4 ? value.toExponential(1) : value.toFixed(value > 0 && value < 0.01 ? 5 : 3);
}

function normalizeText(text) {
  return text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
}

class DataTable {
  constructor(section, columns) {
    for (const column of columns) {
      if (column.categories) column.values = column.values.map((code) => column.categories[code]);
    }
    this.columns = columns;
    this.order = [...columns[0].values.keys()];
    const toolbar = appendElement(section, "div", { className: "toolbar" });
    this.search = appendElement(toolbar, "input", {
      type: "search",
      placeholder: `Search ${section.id}, or type column=value`,
      ariaLabel: `Search ${section.id}`,
      oninput: () => this.filterRows(),
    });
    this.status = appendElement(toolbar, "output");
    this.previous = appendElement(toolbar, "button", { textContent: "Previous", onclick: () => this.showPage(this.page - 1) });
    this.next = appendElement(toolbar, "button", { textContent: "Next", onclick: () => this.showPage(this.page + 1) });
    const table = appendElement(appendElement(section, "div", { className: "scroller" }), "table");
    this.header = table.createTHead().insertRow();
    for (const column of columns) {
      const cell = appendElement(this.header, "th", { className: column.type });
      appendElement(cell, "button", { textContent: column.name, onclick: () => this.sortRows(column, cell) });
    }
    this.body = table.createTBody();
    this.filterRows();
  }

  // "column=value" selects equal cells. Otherwise a row must contain each word, and equal names come first.
  filterRows() {
    const query = this.search.value;
    const selected = this.columns.find((column) => query.startsWith(`${column.name}=`));
    const phrase = normalizeText(query.trim());
    this.rows = this.order;
    if (selected) {
      const expected = query.slice(selected.name.length + 1);
      this.rows = this.order.filter((row) => formatCell(selected, row) === expected);
    } else if (phrase) {
      const named = this.columns.filter((column) => column.type !== "rounded");
      this.texts ??= this.columns[0].values.map((_, row) =>
        normalizeText(`\n${named.map((column) => formatCell(column, row)).join("\n")}\n`));
      const words = phrase.split(/\s+/);
      this.rows = this.order.filter((row) => words.every((word) => this.texts[row].includes(word)));
      const getRank = (row) => this.texts[row].startsWith(`\n${phrase}\n`) + this.texts[row].includes(`\n${phrase}\n`);
      if (!this.isSorted) this.rows.sort((a, b) => getRank(b) - getRank(a));
    }
    this.showPage(0);
  }

  // Empty cells come last in either direction.
  sortRows(column, cell) {
    const sign = cell.ariaSort === "ascending" ? -1 : 1;
    for (const other of this.header.cells) other.removeAttribute("aria-sort");
    cell.ariaSort = sign > 0 ? "ascending" : "descending";
    const values = column.values;
    const compare = column.type === "text" ? collator.compare : (a, b) => a - b;
    const isEmpty = (row) => values[row] === null || values[row] === "";
    this.order.sort((a, b) => isEmpty(a) - isEmpty(b) || sign * compare(values[a], values[b]));
    this.isSorted = true;
    this.filterRows();
  }

  showPage(page) {
    const start = page * PAGE_SIZE;
    const end = Math.min(start + PAGE_SIZE, this.rows.length);
    this.page = page;
    this.body.replaceChildren();
    for (const row of this.rows.slice(start, end)) {
      const line = this.body.insertRow();
      for (const column of this.columns) {
        appendElement(line, "td", { className: column.type, textContent: formatCell(column, row) });
      }
    }
    const [first, last, count] = [start + 1, end, this.rows.length].map((number) => number.toLocaleString("en"));
    this.status.textContent = end ? `${first}–${last} of ${count}` : "No rows";
    this.previous.disabled = page === 0;
    this.next.disabled = end === this.rows.length;
  }
}

const tables = {};
for (const data of document.querySelectorAll("section > script")) {
  tables[data.parentNode.id] = new DataTable(data.parentNode, JSON.parse(data.textContent));
}
for (const link of document.querySelectorAll("a[data-community]")) {
  link.onclick = () => {
    tables.vertices.search.value = `community=${link.dataset.community}`;
    tables.vertices.filterRows();
  };
}
