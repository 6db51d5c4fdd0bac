// Support for the code that build.py appends to a .cu file: entry points and checks of the parsed types.
#pragma once

namespace simt {

template <class T>
struct Unqualified {
    using type = T;
};
template <class T>
struct Unqualified<T*> {
    using type = T*;
};
template <class T>
struct Unqualified<const T*> {
    using type = T*;
};
template <class T>
struct Unqualified<volatile T*> {
    using type = T*;
};
template <class T>
struct Unqualified<const volatile T*> {
    using type = T*;
};

// For decltype only. Deduction drops the outer qualifiers and Unqualified the inner ones.
template <class T>
typename Unqualified<T>::type remove_qualifiers(T);
template <class... Parameters>
struct TypeList;
template <class... Parameters>
TypeList<typename Unqualified<Parameters>::type...>* get_parameter_types(void (*)(Parameters...));

}  // namespace simt
