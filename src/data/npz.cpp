#include <zip.h>

#include <fstream>

#include "data/array.h"
#include "support/diagnostics.h"
#include "support/limits.h"
#include "support/text.h"

namespace firn::data {
namespace {

Diagnostic bad_npz(const Path& path, std::string_view reason) {
  return error("bad-data", "cannot read the .npz archive: {}", reason)
      .in(path.string())
      .help("write it again with numpy.savez, or pass .npy files");
}

/// Unpacks a member in pieces, so that it never stands in memory. `budget` counts down the bytes still allowed.
void unpack_member(zip_t* archive, int64_t index, const Path& from, const Path& to, int64_t& budget) {
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member(zip_fopen_index(archive, index, 0), zip_fclose);
  if (!member) throw bad_npz(from, zip_strerror(archive));
  std::ofstream out(to, std::ios::binary);
  std::vector<char> piece(1 << 16);
  while (const int64_t size = zip_fread(member.get(), piece.data(), piece.size())) {
    if (size < 0) throw bad_npz(from, zip_file_strerror(member.get()));
    budget -= size;
    if (budget < 0) throw bad_npz(from, fmt::format("it unpacks to over {} bytes", with_commas(limits::kFileBytes)));
    out.write(piece.data(), size);
  }
  if (!out.flush()) throw bad_npz(from, "the temporary folder is full");
}

}  // namespace

std::vector<NamedArray> open_npz(const Path& path) {
  constexpr int64_t kMostArrays = 1000;
  const std::unique_ptr<zip_t, void (*)(zip_t*)> archive(zip_open(path.string().c_str(), ZIP_RDONLY, nullptr),
                                                         zip_discard);
  if (!archive) throw bad_npz(path, "it is damaged or cut short");
  const int64_t count = zip_get_num_entries(archive.get(), 0);
  if (count > kMostArrays) throw bad_npz(path, fmt::format("it has over {} arrays", kMostArrays));

  const TemporaryFolder folder;  // a mapping outlives its file
  int64_t budget = limits::kFileBytes;
  std::vector<NamedArray> arrays;
  for (int64_t index = 0; index < count; ++index) {
    const char* member = zip_get_name(archive.get(), index, 0);
    if (member == nullptr || Path(member).extension() != ".npy") continue;
    const std::string key = Path(member).replace_extension().string();
    const Path unpacked = folder.path() / std::to_string(index);
    unpack_member(archive.get(), index, path, unpacked, budget);
    arrays.push_back({key, open_npy(unpacked, fmt::format("{}[{}]", path.string(), key))});
  }
  if (arrays.empty()) throw bad_npz(path, "it holds no arrays");
  return arrays;
}

}  // namespace firn::data
