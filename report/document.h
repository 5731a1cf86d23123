// A result as paragraphs and tables, which prints as terminal text, Markdown or HTML.
//
// All text in it is plain: names from a user's program cannot turn into markup or into commands
// to the terminal.
#pragma once

#include "support/text.h"

#include <string>
#include <variant>
#include <vector>

namespace dwarfcov {

struct Table {
  enum class Align { left, right };
  struct Column {
    std::string title;
    Align align = Align::left;
  };
  std::vector<Column> columns;
  std::vector<std::vector<std::string>> rows;
};

class Document {
public:
  void heading(std::string text) { blocks.emplace_back(Heading{std::move(text)}); }
  void paragraph(std::string text) { blocks.emplace_back(std::move(text)); }
  /// Leaves out columns that are empty in every row.
  void table(Table table);
  /// Lines to show as they are, such as instructions.
  void listing(std::vector<std::string> lines);

  std::string text() const;
  std::string markdown() const;
  /// Returns a whole page, which needs no other file.
  std::string html() const;

private:
  struct Heading {
    std::string text;
  };
  using Listing = std::vector<std::string>;
  std::vector<std::variant<Heading, std::string, Table, Listing>> blocks;
};

/// Escapes `text` for XML or HTML, and puts it on one line.
std::string as_markup(std::string_view text);
/// Cuts `text` to 300 bytes and "...", since some C++ names are too long to read.
std::string clipped(std::string text);

} // namespace dwarfcov
