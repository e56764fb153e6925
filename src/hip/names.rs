//! The C++ names of functions.

/// The words that C++ keeps for itself.
const KEYWORDS: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t \
    char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue \
    decltype default delete do double dynamic_cast else enum explicit export extern false float for friend goto if \
    inline int long main mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public \
    register reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch \
    template this thread_local throw true try typedef typeid typename typeof union unsigned using virtual void \
    volatile wchar_t while xor xor_eq";

/// The name itself if a program may use it. Any other gets a prefix, and `_` for what is not a letter or a digit.
pub fn identifier(name: &str) -> String {
    let plain = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let is_free = name.starts_with(|c: char| c.is_ascii_alphabetic()) && !KEYWORDS.split(' ').any(|word| word == name);
    if is_free && plain == name { plain } else { format!("wavesat_{plain}") }
}
