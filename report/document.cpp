#include "report/document.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/raw_ostream.h"

#include <algorithm>
#include <fmt/format.h>
#include <utility>

namespace dwarfcov {
namespace {

std::string one_line(std::string_view text) {
  std::string line = printable(text);
  std::ranges::replace_if(line, [](char c) { return c == '\n' || c == '\t'; }, ' ');
  return line;
}

size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; });
}

std::string as_markdown(std::string_view text) {
  std::string escaped;
  for (char c : one_line(text)) {
    if (std::string_view("\\`*_[]<>|&~#$!").find(c) != std::string_view::npos)
      escaped += '\\';
    escaped += c;
    if (c == '@') // No backslash stops a mention, but a word joiner does.
      escaped += "&#8288;";
  }
  return escaped;
}

std::vector<std::vector<std::string>> cells_of(const Table &table,
                                               std::string (*escape)(std::string_view)) {
  std::vector<std::vector<std::string>> lines(1);
  for (const Table::Column &column : table.columns)
    lines[0].push_back(escape(column.title));
  for (const std::vector<std::string> &row : table.rows)
    std::ranges::transform(row, std::back_inserter(lines.emplace_back()), escape);
  return lines;
}

std::string text_table(const Table &table) {
  // One long C++ name should not push every other row off the screen.
  constexpr size_t max_padded_width = 60;
  std::vector<std::vector<std::string>> lines = cells_of(table, one_line);
  std::vector<size_t> widths(table.columns.size());
  for (const std::vector<std::string> &line : lines)
    for (size_t i = 0; i < line.size(); ++i)
      widths[i] = std::max(widths[i], std::min(width_of(line[i]), max_padded_width));

  std::string text;
  for (const std::vector<std::string> &line : lines) {
    for (size_t i = 0; i < line.size(); ++i) {
      std::string padding(widths[i] - std::min(widths[i], width_of(line[i])), ' ');
      text += table.columns[i].align == Table::Align::left ? line[i] + padding : padding + line[i];
      text += "  ";
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string markdown_table(const Table &table) {
  std::vector<std::vector<std::string>> lines = cells_of(table, as_markdown);
  std::vector<std::string> &rule = *lines.emplace(lines.begin() + 1);
  for (const Table::Column &column : table.columns)
    rule.emplace_back(column.align == Table::Align::left ? "---" : "---:");
  std::string text;
  for (const std::vector<std::string> &line : lines)
    text += fmt::format("| {} |\n", fmt::join(line, " | "));
  return text;
}

std::string html_table(const Table &table) {
  std::string text = "<div><table>\n";
  for (const char *tag = "th"; const auto &line : cells_of(table, as_markup)) {
    text += "<tr>";
    for (size_t i = 0; i < line.size(); ++i)
      text += fmt::format("<{0}{1}>{2}</{0}>", tag,
                          table.columns[i].align == Table::Align::right ? " class=figure" : "",
                          line[i]);
    text += "</tr>\n";
    tag = "td";
  }
  return text + "</table></div>\n";
}

constexpr std::string_view html_head = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
  :root { color-scheme: light dark }
  body { font: 15px/1.5 system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
  h1 { font-size: 1.4rem }
  h2 { font-size: 1.1rem; margin-top: 2rem }
  div { overflow-x: auto }
  table { border-collapse: collapse }
  th, td { text-align: left; padding: .2rem .8rem; border-bottom: 1px solid #8884 }
  .figure { text-align: right; font-variant-numeric: tabular-nums }
</style>
)";

} // namespace

std::string as_markup(std::string_view text) {
  std::string escaped;
  llvm::raw_string_ostream out(escaped);
  llvm::printHTMLEscaped(one_line(text), out);
  return escaped;
}

std::string clipped(std::string text) {
  constexpr size_t max_bytes = 300;
  if (text.size() <= max_bytes)
    return text;
  size_t end = max_bytes;
  while (end > 0 && (text[end] & 0xc0) == 0x80) // Not inside a character.
    --end;
  return text.substr(0, end) + "...";
}

void Document::table(Table table) {
  for (size_t i = table.columns.size(); i-- > 0;) {
    if (std::ranges::any_of(table.rows, [i](const auto &row) { return !row[i].empty(); }))
      continue;
    table.columns.erase(table.columns.begin() + i);
    for (std::vector<std::string> &row : table.rows)
      row.erase(row.begin() + i);
  }
  if (!table.columns.empty())
    blocks.emplace_back(std::move(table));
}

void Document::listing(std::vector<std::string> lines) {
  std::ranges::transform(lines, lines.begin(), one_line);
  if (!lines.empty())
    blocks.emplace_back(std::move(lines));
}

std::string Document::text() const {
  std::string text;
  bool after_heading = true;
  for (const auto &block : blocks) {
    const auto *heading = std::get_if<Heading>(&block);
    if (!after_heading || (heading && !text.empty()))
      text += '\n';
    after_heading = heading != nullptr;
    if (const auto *table = std::get_if<Table>(&block))
      text += text_table(*table);
    else if (const auto *listing = std::get_if<Listing>(&block))
      text += fmt::format("{}\n", fmt::join(*listing, "\n"));
    else
      text += one_line(heading ? heading->text : std::get<std::string>(block)) + '\n';
  }
  return text;
}

std::string Document::markdown() const {
  std::string text;
  for (const auto &block : blocks) {
    if (!text.empty())
      text += '\n';
    if (const auto *table = std::get_if<Table>(&block))
      text += markdown_table(*table);
    else if (const auto *listing = std::get_if<Listing>(&block))
      // The block is indented and not fenced, so that none of its lines can end it.
      text += fmt::format("    {}\n", fmt::join(*listing, "\n    "));
    else if (const auto *heading = std::get_if<Heading>(&block))
      text += "### " + as_markdown(heading->text) + '\n';
    else
      text += as_markdown(std::get<std::string>(block)) + '\n';
  }
  return text;
}

std::string Document::html() const {
  std::string text(html_head);
  const char *format = "<title>{0}</title>\n<h1>{0}</h1>\n";
  for (const auto &block : blocks) {
    if (const auto *table = std::get_if<Table>(&block))
      text += html_table(*table);
    else if (const auto *heading = std::get_if<Heading>(&block))
      text += fmt::format(fmt::runtime(std::exchange(format, "<h2>{0}</h2>\n")),
                          as_markup(heading->text));
    else if (const auto *listing = std::get_if<Listing>(&block))
      text += "<pre>" + llvm::join(llvm::map_range(*listing, as_markup), "\n") + "</pre>\n";
    else
      text += "<p>" + as_markup(std::get<std::string>(block)) + "</p>\n";
  }
  return text + "</html>\n";
}

} // namespace dwarfcov
