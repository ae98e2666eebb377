// Debian has no static fmt. Its header holds the definitions, and these are the templates among them that
// its other headers leave to the library.
#include <locale>

#include <fmt/format-inl.h>

#if FMT_VERSION / 10000 == 9
namespace fmt::detail {

template dragonbox::decimal_fp<float> dragonbox::to_decimal(float) noexcept;
template dragonbox::decimal_fp<double> dragonbox::to_decimal(double) noexcept;
template locale_ref::locale_ref(const std::locale&);
template std::locale locale_ref::get<std::locale>() const;
template thousands_sep_result<char> thousands_sep_impl(locale_ref);
template char decimal_point_impl(locale_ref);

}  // namespace fmt::detail
#endif
