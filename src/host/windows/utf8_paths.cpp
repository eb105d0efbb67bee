// MinGW's libstdc++ 12.2 reads a path's narrow text in the C locale, but writes it as UTF-8. The linker puts this in
// the place of std::codecvt<wchar_t, char>::do_in, so that both ways are UTF-8.
#include <codecvt>

extern "C" std::codecvt_base::result FIRN_DECODER(const void* /*facet*/, std::mbstate_t& state, const char* from,
                                                  const char* from_end, const char*& from_next, wchar_t* to,
                                                  wchar_t* to_end, wchar_t*& to_next) {
  return std::codecvt_utf8_utf16<wchar_t>().in(state, from, from_end, from_next, to, to_end, to_next);
}
