#include "data/labels.h"

#include "data/fixture.h"

namespace firn::data {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST_F(DataTest, ReadsLabels) {
  EXPECT_THAT(read_labels(folder.write("y.csv", "label\n2\n0\n"), 2, diagnostics), ElementsAre(2, 0));
  EXPECT_THAT(read_labels(folder.write("y.csv", ",y\n0,2\n1,0\n"), 2, diagnostics), ElementsAre(2, 0));
  const Path one_hot = npy("y.npy", Tensor::from_floats({2, 3}, {0, 0, 1, 0, 1, 0}));
  EXPECT_THAT(read_labels(one_hot, 2, diagnostics), ElementsAre(2, 1));
  EXPECT_THAT(refusal([&] { read_labels(one_hot, 3, diagnostics); }), HasSubstr("3 samples"));
}

TEST_F(DataTest, ClassFoldersLabelTheirSamples) {
  npy("walk/a.npy", Tensor::from_floats({2}, {1, 2}));
  npy("Run/monday/b.npy", Tensor::from_floats({1}, {3}));
  EXPECT_THAT(open({floats({1})}, {folder.path()}).labels(), ElementsAre("Run", "walk", "walk"));
  npy("loose.npy", Tensor::from_floats({1}, {4}));
  EXPECT_THAT(open({floats({1})}, {folder.path()}).labels(), ElementsAre());
}

TEST_F(DataTest, AColumnLabelsItsRows) {
  options = {.label_column = "Kind", .needs_labels = true};
  const Path path = folder.write("x.csv", "kind,a,b\n2,1,1\n2,1,1\n0,1,1\n0,1,1\n");
  EXPECT_THAT(open({floats({1, 2})}, {path}).labels(), ElementsAre("2", "2", "0", "0"));
  EXPECT_THAT(open({floats({1, 2, 2})}, {path}).labels(), ElementsAre("2", "0"));
  EXPECT_THAT(refusal(floats({1, 4, 2}), path), HasSubstr("label changes"));
  options.label_column = "sort";
  EXPECT_THAT(refusal(floats({1, 2}), path), HasSubstr("1 \"kind\", 2 \"a\""));
}

TEST_F(DataTest, NumbersLabelsAsTrainingDid) {
  using enum LabelsFrom;
  EXPECT_THAT(number_labels({"walk", "Run", "jump"}, folders, {}, 3, diagnostics), ElementsAre(2, 0, 1));
  EXPECT_THAT(number_labels({"walk", "run"}, column, {"walk", "jump", "run"}, 3, diagnostics), ElementsAre(0, 2));
  EXPECT_THAT(number_labels({"10", "2.0"}, column, {}, 11, diagnostics), ElementsAre(10, 2));
  EXPECT_THAT(number_labels({"10", "2", "1"}, column, {}, 3, diagnostics), ElementsAre(2, 1, 0));
  const auto refused = [&](const std::vector<std::string>& labels, const std::vector<std::string>& classes) {
    return refusal([&] { number_labels(labels, folders, classes, 3, diagnostics); });
  };
  EXPECT_THAT(refused({"walk", "run"}, {}), HasSubstr("2 classes"));  // a missing class would shift the others
  EXPECT_THAT(refused({"10", "2", "1"}, {}), HasSubstr("sorted as text"));
  EXPECT_THAT(refused({"swim"}, {"a", "b", "c"}), HasSubstr("swim"));
}

}  // namespace
}  // namespace firn::data
