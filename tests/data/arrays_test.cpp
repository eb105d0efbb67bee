#include <rapidcheck.h>

#include <cmath>

#include "data/fixture.h"

namespace firn::data {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

std::vector<float> zero_to_eleven() { return {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}; }

TEST_F(DataTest, ReadsEveryEncodingThatNumPyWrote) {
  for (const char* name : {"float32.npy", "float16.npy", "float64_big_endian.npy", "uint16_fortran.npy"}) {
    EXPECT_EQ(read_npy(fixture(name)).to_floats(), zero_to_eleven()) << name;
    EXPECT_EQ(read_all(floats({2, 3}), fixture(name)), zero_to_eleven()) << name;
  }
  EXPECT_EQ(read_npy(fixture("negative_int16.npy")), Tensor::from_ints({DType::i16, {2}}, {-300, 2}));
  EXPECT_THAT(refusal(floats({2, 3}), fixture("complex.npy")), HasSubstr("not real numbers"));
}

TEST_F(DataTest, WritesTheBytesThatNumPyWrites) {
  EXPECT_EQ(to_npy(Tensor::from_floats({2, 2, 3}, zero_to_eleven())), read_file(fixture("float32.npy")));
}

TEST_F(DataTest, RefusesEveryTruncation) {
  for (const char* name : {"float32.npy", "with_labels.npz"}) {
    const std::string whole = read_file(fixture(name));
    for (size_t size = 0; size < whole.size(); size += 3) {
      EXPECT_THAT(refusal(floats({2, 3}), folder.write(name, whole.substr(0, size))), HasSubstr(name)) << size;
    }
  }
}

TEST_F(DataTest, ADamagedHeaderIsRefusedOrStillGivesTheInputsShape) {
  const std::string whole = read_file(fixture("uint16_fortran.npy"));
  EXPECT_TRUE(rc::check([&](char byte) {
    std::string bytes = whole;
    bytes[*rc::gen::resize(100, rc::gen::inRange<size_t>(0, 80))] = byte;
    std::vector<float> values;
    const bool read = Diagnostics().attempt([&] { values = read_all(floats({2, 3}), folder.write("x.npy", bytes)); });
    RC_ASSERT(!read || values.size() == 6 || values.size() == 12);
  }));
}

TEST_F(DataTest, StacksOutputsAsTheInputsWere) {
  const auto round_trip = [&](const Shape& input, const Shape& array) {
    const Tensor given = Tensor::from_floats(array, zero_to_eleven());
    const Samples samples = open({floats(input)}, {npy("x.npy", given)});
    OutputStack stack(identity_model({floats(input)}), samples);
    for (int64_t i = 0; i < samples.count(); ++i) stack.add(samples.at(i));
    EXPECT_EQ(stack.files("out")[0].bytes, to_npy(given)) << to_string(input);
    return samples.count();
  };
  EXPECT_EQ(round_trip({1, 12}, {1, 12}), 1);
  EXPECT_EQ(round_trip({1, 12}, {1, 1, 12}), 1);
  EXPECT_EQ(round_trip({1, 4}, {3, 4}), 3);
  EXPECT_EQ(round_trip({1, 4}, {3, 1, 4}), 3);
  EXPECT_EQ(round_trip({2, 1, 2}, {2, 3, 2}), 3);  // steps, batch, features
  EXPECT_EQ(round_trip({}, {12}), 12);
}

TEST_F(DataTest, NamesBothShapesWhenTheyDiffer) {
  EXPECT_THAT(refusal(floats({1, 3, 2}), fixture("float32.npy")),
              AllOf(HasSubstr("float32.npy"), HasSubstr("2x2x3"), HasSubstr("1x3x2"), HasSubstr("channels-first")));
  EXPECT_THAT(refusal(floats({1, 4}), npy("empty.npy", Tensor(floats({0, 4})))), HasSubstr("no samples"));
}

TEST_F(DataTest, NamesTheSampleThatHoldsNaN) {
  const Path path = npy("x.npy", Tensor::from_floats({3, 1}, {1, 2, std::nanf("")}));
  EXPECT_EQ(refusal(floats({1}), path), "accepted");
  options.require_finite = true;
  EXPECT_THAT(refusal(floats({1}), path), AllOf(HasSubstr("x.npy"), HasSubstr("sample 2"), HasSubstr("NaN")));
}

TEST_F(DataTest, QuantizesFloatsAndPassesIntegers) {
  const Type input{DType::i8, {3}, Quant::uniform(0.5, -1)};
  EXPECT_THAT(read_all(input, npy("f.npy", Tensor::from_floats({3}, {1.2F, -0.25F, 999}))), ElementsAre(1, -2, 127));
  EXPECT_THAT(read_all(input, npy("i.npy", Tensor::from_ints({DType::i64, {3}}, {1, 2, 3}))), ElementsAre(1, 2, 3));
  EXPECT_THAT(refusal(input, npy("u.npy", Tensor::from_ints({DType::u8, {3}}, {1, 200, 3}))), HasSubstr("200"));
  EXPECT_THAT(refusal({DType::i32, {3}}, folder.path() / "f.npy"), HasSubstr("whole numbers"));
}

TEST_F(DataTest, BindsByNameOrInOrder) {
  const std::vector<Type> types{floats({1}), floats({1})};
  const std::string one = npy("one=1.npy", Tensor::from_floats({1}, {1}));
  const std::string two = npy("two.npy", Tensor::from_floats({1}, {2}));
  EXPECT_THAT(open(types, {one, two}).at(0)[1].to_floats(), ElementsAre(2));
  EXPECT_THAT(open(types, {"b=" + one, two}).at(0)[1].to_floats(), ElementsAre(1));
  EXPECT_THAT(refusal([&] { open(types, {one}); }), HasSubstr("no data for the input \"b\""));
  EXPECT_THAT(refusal([&] { open(types, {one, "c=" + two}); }), HasSubstr("\"c\", which is not an input"));
  EXPECT_THAT(refusal([&] { open(types, {one, fixture("negative_int16.npy")}); }), HasSubstr("same number"));
}

TEST_F(DataTest, FindsTheArraysOfAnArchive) {
  EXPECT_EQ(read_all(floats({2, 3}), fixture("with_labels.npz")), zero_to_eleven());
  const std::vector<Tensor> last = open({floats({1}), floats({1})}, {fixture("two_inputs.npz")}).at(1);
  EXPECT_THAT(last[0].to_floats(), ElementsAre(2));
  EXPECT_THAT(last[1].to_floats(), ElementsAre(4));
  EXPECT_THAT(refusal(floats({5}), fixture("with_labels.npz")), HasSubstr("\"x\" is 2x2x3"));
}

TEST_F(DataTest, TakesAFoldersFilesInNumericOrder) {
  npy("step10.npy", Tensor::from_floats({1}, {4}));
  npy("step9.npy", Tensor::from_floats({3}, {1, 2, 3}));
  EXPECT_THAT(read_all(floats({1}), folder.path()), ElementsAre(1, 2, 3, 4));
}

}  // namespace
}  // namespace firn::data
