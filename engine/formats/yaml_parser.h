// The YAML documents of a text, one at a time, through libyaml; with anchors and merge keys.
#pragma once

#include <yaml.h>

#include <unordered_map>

#include "engine/formats/tree_builder.h"

namespace corepin {

class YamlParser {
 public:
  YamlParser(std::string_view text, std::uint32_t first_line, TreeBuilder& tree);
  YamlParser(const YamlParser&) = delete;
  YamlParser& operator=(const YamlParser&) = delete;
  ~YamlParser();

  // Passes over empty documents. False, with the tree untouched, after the last.
  bool parse_next();

 private:
  struct Anchor {
    const TreeNode* node;
    std::size_t values;  // with its own aliases expanded
  };

  void pull();
  std::uint32_t line_of(const yaml_mark_t& mark) const;
  bool at_null() const;
  std::string_view scalar() const;
  const Anchor& alias() const;
  void read_value(std::string_view key);
  void read_entries();
  void merge(const std::vector<const TreeNode*>& merges);

  std::string_view text_;
  std::uint32_t first_line_;
  TreeBuilder& tree_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::unordered_map<std::string, Anchor> anchors_;
  std::size_t values_ = 0;
  std::size_t aliased_values_ = 0;
};

}  // namespace corepin
