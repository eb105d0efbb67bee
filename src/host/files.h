// What std::filesystem lacks. A call that fails throws std::system_error.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <string_view>

namespace firn::host {

/// As std::fopen, for a name in any script.
std::FILE* open_file(const std::filesystem::path& path, const char* mode);

/// Throws if a rename could not replace this file now: on Windows, while another program has it open.
void check_replaceable(const std::filesystem::path& file);

/// The first `size` bytes of a file, which outlive both the file and its name. `size` is not 0.
std::string_view map_file(std::FILE* file, size_t size);
void unmap_file(std::string_view mapped);
/// Gives back the memory of the pages read so far. They stay readable.
void release_pages(std::string_view mapped);

/// Creates a folder that only this user can enter, with a name that starts as `prefix`.
std::filesystem::path create_private_folder(const std::filesystem::path& prefix);

/// Runs `work` to its end before an interrupt takes effect. A limit on file size then shows as a failed write.
void without_interrupts(const std::function<void()>& work);

}  // namespace firn::host
