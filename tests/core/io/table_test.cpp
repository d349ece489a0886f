#include "core/io/table.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace quantscope {
namespace {

using Rows = std::vector<std::vector<std::string>>;

Table table_of(std::string text) { return read_table(*file_in_memory(std::move(text)), "x.csv"); }

Rows cells_of(std::string text) {
  Rows rows;
  for (const TableRow& row : table_of(std::move(text)).rows) rows.push_back(row.cells);
  return rows;
}

TEST(Table, FindsTheSeparator) {
  for (const char* text : {"a 1\nb 2", " a \t 1 \nb  2 ", "a\t1\nb\t2\t", "a,1,,\nb, 2,,",
                           "a;1\nb;2", "\"a\",\"1\"\n'b','2'", "a\u00A01\nb 2"}) {
    EXPECT_EQ(cells_of(text), (Rows{{"a", "1"}, {"b", "2"}})) << text;
  }
}

TEST(Table, OneLineWithACommaDoesNotMakeItTheSeparator) {
  EXPECT_EQ(cells_of("a,b 1\nc 2\nd 3"), (Rows{{"a,b", "1"}, {"c", "2"}, {"d", "3"}}));
}

TEST(Table, QuotesProtectSeparatorsAndQuotes) {
  EXPECT_EQ(cells_of(R"("a, ""b""",1)"), (Rows{{R"(a, "b")", "1"}}));
  EXPECT_EQ(cells_of(R"("a, b" 1)"), (Rows{{"a, b", "1"}}));
  EXPECT_EQ(cells_of("'tis,1"), (Rows{{"'tis", "1"}}));
}

TEST(Table, KeepsEmptyCellsBeforeTheLast) {
  EXPECT_EQ(cells_of("\ta\t\tb"), (Rows{{"", "a", "", "b"}}));
}

TEST(Table, SkipsEmptyRowsAndCommentsButCountsTheirLines) {
  const Table table = table_of("# note\r\n\r\n,,\r\n my cat, 1 \r\n");
  ASSERT_EQ(table.rows.size(), 1);
  EXPECT_EQ(table.rows[0].line, 4);
  EXPECT_EQ(table.rows[0].text, "my cat, 1");
}

}  // namespace
}  // namespace quantscope
