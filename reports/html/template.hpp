#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

// The files of assets/ are templates in a small part of Mustache:
//   {{name}}              a value, always escaped; looked for in the enclosing views too
//   {{#name}}…{{/name}}   once for each view that was added as `name`, or once if that value is not empty
//   {{^name}}…{{/name}}   once if the former would give nothing
//   {{>file}}             another file of assets/
namespace brownout::html {

class View;

/// What a template made. Nothing else can go into a page unescaped.
class Markup {
 public:
  const std::string& text() const { return text_; }
  void append(const Markup& more) { text_ += more.text_; }

 private:
  friend Markup render(std::string_view file, const View& view);
  std::string text_;
};

/// A value, ready for a page.
class Value {
 public:
  Value(std::string_view text);
  Value(const std::string& text) : Value{std::string_view{text}} {}
  Value(const char* text) : Value{std::string_view{text}} {}
  Value(const Markup& markup) : html_{markup.text()} {}
  Value(bool shown) : html_{shown ? "true" : ""} {}
  Value(std::integral auto number) : html_{std::to_string(number)} {}
  /// A coordinate, to two decimals.
  Value(double number);

  const std::string& html() const { return html_; }

 private:
  std::string html_;
};

/// What a template is filled with. Names must be literals.
class View {
 public:
  struct Field {
    std::string_view name;
    Value value;
  };

  View() = default;
  View(std::initializer_list<Field> fields) : fields_{fields} {}

  void set(std::string_view name, Value value) { fields_.push_back({name, std::move(value)}); }
  void add(std::string_view name, View item);

  const Value* value(std::string_view name) const;
  const std::vector<View>* items(std::string_view name) const;

 private:
  struct List {
    std::string_view name;
    std::vector<View> items;
  };

  std::vector<Field> fields_;
  std::vector<List> lists_;
};

/// Throws std::logic_error if the template names a value or a file that is not there.
Markup render(std::string_view file, const View& view);

}  // namespace brownout::html
