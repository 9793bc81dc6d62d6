//! Runs the code of the README and the manual, as doctests.

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("files.md")]
struct Files;

#[cfg(doctest)]
#[doc = include_str!("guide.md")]
struct Guide;

#[cfg(doctest)]
#[doc = include_str!("images.md")]
struct Images;

#[cfg(doctest)]
#[doc = include_str!("interop.md")]
struct Interop;

#[cfg(doctest)]
#[doc = include_str!("linalg.md")]
struct Linalg;

#[cfg(doctest)]
#[doc = include_str!("products.md")]
struct Products;

#[cfg(doctest)]
#[doc = include_str!("reductions.md")]
struct Reductions;

#[cfg(all(doctest, feature = "cuda"))]
#[doc = include_str!("rust-cuda.md")]
struct RustCuda;

#[cfg(doctest)]
#[doc = include_str!("sorting.md")]
struct Sorting;

#[cfg(doctest)]
#[doc = include_str!("transfers.md")]
struct Transfers;

#[cfg(doctest)]
#[doc = include_str!("transforms.md")]
struct Transforms;

#[cfg(doctest)]
#[doc = include_str!("views.md")]
struct Views;
