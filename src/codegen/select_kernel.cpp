#include <algorithm>
#include <cctype>

#include "codegen/drivers/transposed.h"
#include "codegen/portable/portable.h"
#include "plan/allocator.h"

namespace firn::codegen {
namespace {

std::vector<const Family*> families_for(const Context& context) {
  std::vector<const Family*> families = {&int8_family(), &generic_family(), &classical_family(), &detection_family(),
                                         &custom_family()};
  if (context.tuned) families.insert(families.end(), context.target->families.begin(), context.target->families.end());
  return families;
}

std::vector<Kernel> product_offers(const Product& product, const Context& context) {
  std::vector<Kernel> offers;
  for (const Family* family : families_for(context)) {
    for (const Generator generator : family->generators) {
      for (Kernel& offer : generator(product, context)) offers.push_back(std::move(offer));
    }
  }
  return offers;
}

std::optional<Kernel> chosen_offer(std::vector<Kernel> offers, const Context& context, int64_t row_pixels) {
  if (offers.empty()) return std::nullopt;
  if (context.choose) return std::move(offers.at(context.choose(offers)));
  // A byte of code is worth a few cycles of each invocation, so that small layers do not get long kernels.
  constexpr int64_t kByteCycles = 4;
  const auto cost = [&](const Kernel& offer) {
    // The planner may well run it row by row, and then each row's last tile is partly empty.
    const int64_t empty = std::holds_alternative<Rows>(offer.access) && row_pixels >= offer.tile
                              ? plan::round_up(row_pixels, offer.tile) - row_pixels
                              : 0;
    return offer.cycles + offer.cycles * empty / (4 * row_pixels) + kByteCycles * offer.code_bytes;
  };
  return std::move(*std::ranges::min_element(offers, {}, cost));
}

}  // namespace

std::optional<Kernel> select_kernel(const Node& node, const Context& context) {
  std::vector<Kernel> offers;
  int64_t row_pixels = 1;
  if (const std::optional<Product> product = Product::of(node); product && product->pixels() * product->depth() > 0) {
    const auto choose = [&](const Product& phase) {
      return chosen_offer(product_offers(phase, context), context, phase.output_width);
    };
    if (product->form != Product::Form::transposed) {
      const Product simple = product->simplified();
      offers = product_offers(simple, context);
      row_pixels = simple.output_width;
    } else if (std::optional<Kernel> kernel = transposed_kernel(*product, choose)) {
      offers.push_back(std::move(*kernel));
    }
  }
  for (const Family* family : families_for(context)) {
    for (const Selector selector : family->selectors) {
      if (std::optional<Kernel> offer = selector(node, context)) offers.push_back(std::move(*offer));
    }
  }
  return chosen_offer(std::move(offers), context, row_pixels);
}

std::string with_placeholders(std::string_view call, const std::function<std::string(const std::string&)>& text_for) {
  std::string text;
  for (size_t at = call.find('$'); at != std::string_view::npos; at = call.find('$')) {
    size_t end = at + 1;
    while (end < call.size() && std::isalnum(call[end]) != 0) ++end;
    text += std::string(call.substr(0, at)) + text_for(std::string(call.substr(at + 1, end - at - 1)));
    call.remove_prefix(end);
  }
  return text + std::string(call);
}

std::string with_placeholders(std::string_view call, const Bindings& texts) {
  return with_placeholders(call, [&](const std::string& name) {
    const auto found = std::ranges::find(texts, name, &Bindings::value_type::first);
    return found != texts.end() ? found->second.text : "$" + name;
  });
}

}  // namespace firn::codegen
