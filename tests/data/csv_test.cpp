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
           "ax,ay,az,activity\n1.5,-2,3,walk\n4,0.5,6,run\n",
           "when,x,y,z\n10:00,1.5,-2,3\n10:01,4,0.5,6\nTotal,5.5,-1.5,9\n",
           "walk;1,5;-2;3\nrun;4;0,5;6\n",
           "Label,x,y,z\n1,1.5,-2,3\n0,4,0.5,6\n",
           "0,1,2,label\n1.5,-2,3,1\n4,0.5,6,0\n",
           "a,b,c,y\n1.5,-2,3,1\n4,0.5,6,0\n",
           "Time (s),x,y,z\n0.01,1.5,-2,3\n0.02,4,0.5,6\n",
           "# time_ms x y z\n10 1.5 -2 3\n20 4 0.5 6\n",
           "2024-01-31 10:00:00,1.5,-2,3\n2024-01-31 10:00:01,4,0.5,6\n",
           "1700000000123,1.5,-2,3\n1700000000133,4,0.5,6\n",
           ",1.5,,-2,3\n,4,,0.5,6\n",
           "id,timestamp,x,y,z,note,class\n7,5,1.5,-2,3,,1\n9,6,4,0.5,6,\"fell, twice\",1\n",
           "Rate,100\nRange,2,4,8\ntime,x,y,z\ns,g,g,g\n1,1.5,-2,3\ntime,x,y,z\n2,4,0.5,6\n",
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
      {"1,2,3,7\n", "4 columns", "--columns"},
      {"1;2;3\n1,234;5;6\n", "row 2", "thousands"},
      {"1.5;2;3\n4,5;5;6\n", "row 2", "decimal marks"},
      {"1,2,3\n4,5,6\n7,8,9,1\n", "row 3", "4 values"},
      {"x,y,z,class\n1,2,3,0\n4,6,1\n7,8,9,0\n", "row 3", "3 values"},
      {"x,y,z,w\n1,2,3,7\n", "4 \"w\"", "--columns"},
      {"x,y,label\n1,2,0\n4,5,1\n", "3 \"label\" (labels)", "--columns"},
      {"x,y,z,w\n1 g,2,3,0\n4 g,5,6,1\n", "4 columns", "--columns"},
      {"x,y,z\n", "x.csv", "no rows"},
  };
  for (const auto& [text, place, cause] : cases) {
    EXPECT_THAT(refusal(floats({1, 3}), folder.write("x.csv", text)),
                testing::AllOf(testing::HasSubstr(place), testing::HasSubstr(cause)));
  }
  EXPECT_THAT(refusal(floats({1, 2, 3}), folder.write("x.csv", "1,2,3\n")), testing::HasSubstr("whole samples"));
}

TEST_F(DataTest, SkipsAColumnThatCountsOnlyIfThereAreTooMany) {
  const Path path = folder.write("x.csv", "0,5,6\n1,7,8\n2,9,3\n");
  EXPECT_THAT(read_all(floats({3}), path), testing::ElementsAre(0, 5, 6, 1, 7, 8, 2, 9, 3));
  EXPECT_EQ(diagnostics.render(), "");
  EXPECT_THAT(read_all(floats({2}), path), testing::ElementsAre(5, 6, 7, 8, 9, 3));
  EXPECT_THAT(diagnostics.render(), testing::HasSubstr("skipped the column 1"));
  EXPECT_THAT(refusal(floats({2}), folder.write("x.csv", "x,y,z\n0.5,1,2\n")), testing::HasSubstr("--columns"));
}

TEST_F(DataTest, TheFilesOfAFolderMustOrderTheirColumnsAlike) {
  folder.write("1.csv", "x,y\n1,2\n");
  folder.write("2.csv", "y,x\n4,3\n");
  EXPECT_THAT(refusal(floats({2}), folder.path()), testing::HasSubstr("are y, x, but in earlier files x, y"));
  options.columns = {"x", "y"};
  EXPECT_THAT(read_all(floats({2}), folder.path()), testing::ElementsAre(1, 2, 3, 4));
}

TEST_F(DataTest, PicksColumnsByNameNumberOrRange) {
  const Path path = folder.write("x.csv", "time,a-x,B,c\n1,2,3,4\n");
  const auto picked = [&](const std::vector<std::string>& columns) {
    options.columns = columns;
    return read_all(floats({3}), path);
  };
  EXPECT_THAT(picked({"c", "b", "a-x"}), testing::ElementsAre(4, 3, 2));
  EXPECT_THAT(picked({"1-2", "4"}), testing::ElementsAre(1, 2, 4));
  EXPECT_THAT(refusal([&] { picked({"2", "3", "5"}); }), testing::HasSubstr("\"5\""));
  EXPECT_THAT(refusal([&] { picked({"2", "3"}); }), testing::HasSubstr("picks 2 columns"));
}

}  // namespace
}  // namespace firn::data
