// Checks that docs/operators.md matches the operator table. TEXELRT_UPDATE_DOCS=1 regenerates the page.
#include <gtest/gtest.h>

#include <cstdlib>
#include <set>

#include "base/file.h"
#include "ops/table.h"

namespace texelrt::ops {
namespace {

std::string formatOperatorTables() {
  std::string text;
  for (const Family& family : getFamilies()) {
    text += fmt::format("\n### {}\n\n| Operator | Opsets | Attributes | Notes |\n| --- | --- | --- | --- |\n",
                        family.title);
    for (const Operator& entry : family.operators) {
      text += fmt::format("| {}{}{} | {} to {} | {} | {} |\n", entry.domain, entry.domain.empty() ? "" : ".",
                          entry.name, entry.opsets.first, entry.opsets.last, entry.attributes, entry.note);
    }
  }
  return text;
}

TEST(OperatorTable, TheDocumentationIsCurrent) {
  const std::string path = "docs/operators.md";
  const std::string marker = "<!-- The rest is generated: TEXELRT_UPDATE_DOCS=1 build/ops_tests -->\n";
  const std::string page = readFile(path);
  ASSERT_NE(page.find(marker), std::string::npos);
  const std::string current = page.substr(0, page.find(marker)) + marker + formatOperatorTables();
  if (std::getenv("TEXELRT_UPDATE_DOCS") != nullptr) writeFile(path, {current});
  EXPECT_EQ(readFile(path), current) << marker;
}

TEST(OperatorTable, NoOperatorHasTwoEntries) {
  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (const Family& family : getFamilies()) {
    for (const Operator& entry : family.operators)
      EXPECT_TRUE(seen.insert({entry.domain, entry.name}).second) << entry.name;
  }
}

}  // namespace
}  // namespace texelrt::ops
