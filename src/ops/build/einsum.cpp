// Einsum as transposes, sums and matrix products, contracting the operands from left to right.
#include <algorithm>
#include <cctype>

#include "ops/build.h"
#include "support/limits.h"
#include "support/text.h"

namespace firn::ops {
namespace {

/// A tensor with one label for each axis. The axes of an ellipsis get digits, aligned at the right.
struct Labelled {
  Value value;
  std::string labels;

  [[nodiscard]] int64_t axis(char label) const { return static_cast<int64_t>(labels.find(label)); }
  [[nodiscard]] Shape sizes(std::string_view some) const {
    Shape shape;
    for (const char label : some) shape.push_back(value.size(axis(label)));
    return shape;
  }
};

constexpr std::string_view kEllipsisLabels = "01234567";
static_assert(kEllipsisLabels.size() >= limits::kRank);

Diagnostic bad_equation(std::string_view why) { return error("bad-attribute", "the einsum equation {}", why); }

bool has_label(std::string_view labels, char label) { return labels.find(label) != std::string_view::npos; }

/// The labels of `labels` that are, or are not, among `others`.
std::string filter_labels(std::string labels, std::string_view others, bool among) {
  std::erase_if(labels, [&](char label) { return has_label(others, label) != among; });
  return labels;
}

std::string expand_term(std::string term, int64_t ellipsis_rank) {
  const size_t dots = term.find("...");
  if (dots != std::string::npos) term.erase(dots, 3);
  if (!std::ranges::all_of(term, [](unsigned char c) { return std::isalpha(c) != 0; })) {
    throw bad_equation("may hold only letters, commas, one ellipsis in each term, and ->");
  }
  if (dots != std::string::npos && ellipsis_rank > 0) {
    term.insert(dots, kEllipsisLabels.substr(kEllipsisLabels.size() - ellipsis_rank));
  }
  return term;
}

/// The ellipsis, then the letters that occur once, in alphabetical order.
std::string implicit_result(const std::string& all) {
  std::string result = filter_labels(std::string(kEllipsisLabels), all, true);
  for (const char label : all) {
    if (!has_label(result, label) && std::ranges::count(all, label) == 1) result += label;
  }
  std::ranges::sort(result);
  return result;
}

Labelled take_diagonals(Builder& b, Labelled x) {
  for (size_t second = x.labels.size(); second-- > 0;) {
    const char label = x.labels[second];
    const int64_t first = x.axis(label);
    if (first == static_cast<int64_t>(second)) continue;
    const int64_t size = x.value.size(first);
    if (x.value.size(static_cast<int64_t>(second)) != size) throw bad_equation("repeats a label on axes of two sizes");
    const Value paired = move_axis(b, x.value, static_cast<int64_t>(second), first + 1);
    Shape shape = paired.shape();
    shape.erase(shape.begin() + first);
    shape[first] = size * size;
    x.value = slice(b, reshape(b, paired, shape), first, 0, size * size, size + 1);
    x.labels.erase(second, 1);
  }
  return x;
}

Labelled sum_all_but(Builder& b, const Labelled& x, std::string_view kept) {
  Axes axes;
  for (const char label : filter_labels(x.labels, kept, false)) axes.push_back(x.axis(label));
  return {reduce(b, Reduce::Kind::sum, x.value, axes, false), filter_labels(x.labels, kept, true)};
}

Value in_order(Builder& b, const Labelled& x, std::string_view order) {
  Axes permutation;
  for (const char label : order) permutation.push_back(x.axis(label));
  return transpose(b, x.value, permutation);
}

/// Drops the axes of size 1 that broadcast against `other`.
Labelled without_broadcast_axes(Builder& b, Labelled x, const Labelled& other) {
  for (const char label : filter_labels(x.labels, other.labels, true)) {
    const int64_t axis = x.axis(label);
    if (x.value.size(axis) != 1 || other.value.size(other.axis(label)) == 1) continue;
    x.value = squeeze(b, x.value, {axis});
    x.labels.erase(axis, 1);
  }
  return x;
}

Labelled contract(Builder& b, Labelled x, Labelled y, const std::string& needed) {
  x = without_broadcast_axes(b, x, y);
  y = without_broadcast_axes(b, y, x);
  x = sum_all_but(b, x, needed + y.labels);
  y = sum_all_but(b, y, needed + x.labels);
  const std::string shared = filter_labels(x.labels, y.labels, true);
  if (x.sizes(shared) != y.sizes(shared)) {
    throw error("bad-shape", "einsum gives one label to axes of different sizes, in {} and {}",
                firn::to_string(x.value.shape()), firn::to_string(y.value.shape()));
  }
  const std::string batch = filter_labels(shared, needed, true);
  const std::string depth = filter_labels(shared, needed, false);
  const std::string rows = filter_labels(x.labels, shared, false);
  const std::string columns = filter_labels(y.labels, shared, false);
  const auto matrices = [&](const Labelled& operand, const std::string& down, const std::string& across) {
    const auto count = [&](const std::string& labels) { return element_count(operand.sizes(labels)); };
    return reshape(b, in_order(b, operand, batch + down + across), {count(batch), count(down), count(across)});
  };
  const Value left = matrices(x, rows, depth);
  const Value right = matrices(y, depth, columns);
  Shape shape = x.sizes(batch + rows);
  for (const int64_t size : y.sizes(columns)) shape.push_back(size);
  return {reshape(b, depth.empty() ? mul(b, left, right) : matmul(b, left, right), shape), batch + rows + columns};
}

}  // namespace

Value einsum(Builder& b, std::string_view equation, const Values& operands) {
  std::string text(equation);
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  const std::string left = text.substr(0, arrow);
  std::vector<std::string> terms = firn::split(left, ',');
  terms.resize(std::ranges::count(left, ',') + 1);
  if (terms.size() != operands.size()) {
    throw bad_equation(fmt::format("has {} terms for {} operands", terms.size(), operands.size()));
  }
  std::string all;
  for (size_t i = 0; i < terms.size(); ++i) {
    terms[i] = expand_term(terms[i], operands[i].rank() - (std::ssize(terms[i]) - 3));
    if (std::ssize(terms[i]) != operands[i].rank()) {
      throw bad_equation(fmt::format("does not fit operand {}, whose rank is {}", i, operands[i].rank()));
    }
    all += terms[i];
  }
  const int64_t ellipsis_rank = std::ssize(filter_labels(std::string(kEllipsisLabels), all, true));
  const std::string result =
      arrow == std::string::npos ? implicit_result(all) : expand_term(text.substr(arrow + 2), ellipsis_rank);
  for (const char label : result) {
    if (!has_label(all, label) || std::ranges::count(result, label) > 1) {
      throw bad_equation(fmt::format("has an unknown or repeated label {} in its result", label));
    }
  }
  Labelled product;
  for (size_t i = 0; i < terms.size(); ++i) {
    all.erase(0, terms[i].size());
    const Labelled operand = take_diagonals(b, {operands[i], terms[i]});
    product = i == 0 ? operand : contract(b, product, operand, result + all);
  }
  return in_order(b, sum_all_but(b, product, result), result);
}

}  // namespace firn::ops
