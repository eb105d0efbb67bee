#include "data/fixture.h"

namespace firn::data {
namespace {

TEST_F(DataTest, ReadsATableHoweverItWasSaved) {
  for (const char* text : {
           "1.5,-2,3\n4,5e-1,6\n",
           "\357\273\277x,y,z\r\n1.5,-2,3\r\n4,0.5,6",
           "Run 7, 2024\n\nx;y;z\n1,5;-2;3\n;;\n4;0,5;6\n",
           "1.5\t-2\t3\r4\t.5\t+6\r",
           "\"1,5\",\"-2\",\"3\"\n\"4\",\"0,5\",\"6\"\n",
           "# numpy.savetxt\n1.5e+00 -2.0e+00  3.0e+00\n4.0e+00 5.0e-01 6.0e+00\n",
           "1.5, -2, 3,\n4, 0.5, 6,\n",
           "0,1,2\n1.5,-2,3\n4,0.5,6\n",
           ",0,1,2\n0,1.5,-2,3\n1,4,0.5,6\n",
       }) {
    const Path path = folder.write("x.csv", text);
    const std::vector<float> expected{1.5, -2, 3, 4, 0.5, 6};
    EXPECT_EQ(read_all(floats({1, 3}), path), expected) << text;
    EXPECT_EQ(read_all(floats({1, 2, 3}), path), expected) << text;
  }
}

TEST_F(DataTest, NamesTheRowOfABadTable) {
  const std::vector<std::array<const char*, 3>> cases{
      {"1,2,3\n4,5\n", "row 2", "2 values"},
      {"x,y,z\n1,2,3\n4,,6\n", "row 3", "column 2"},
      {"1,n/a,3\n4,5,6\n", "row 1", "n/a"},
      {"1,2,3\n4,NaN,6\n", "row 2", "finite"},
      {"1,2,3\n#DIV/0!,5,6\n", "row 2", "#DIV/0!"},
      {"1,2,3,7\n", "row 1", "labels"},
      {"1;2;3\n1,234;5;6\n", "row 2", "thousands"},
      {"1.5;2;3\n4,5;5;6\n", "row 2", "decimal marks"},
      {"x,y,z\n", "x.csv", "no rows"},
  };
  for (const auto& [text, place, cause] : cases) {
    EXPECT_THAT(refusal(floats({1, 3}), folder.write("x.csv", text)),
                testing::AllOf(testing::HasSubstr(place), testing::HasSubstr(cause)));
  }
  EXPECT_THAT(refusal(floats({1, 2, 3}), folder.write("x.csv", "1,2,3\n")), testing::HasSubstr("whole samples"));
}

}  // namespace
}  // namespace firn::data
