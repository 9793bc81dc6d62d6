//! cuBLAS over ironwarp's arrays, on its stream. Calls need the GPU's context to be current.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use anyhow::{Result, bail, ensure};
use ironwarp::{Array, ArrayView, Element, bf16, f16};

use super::driver::{Gpu, Handle};
use super::library::{Loaded, functions};

const VERSIONS: &[u32] = &[13, 12, 11];
/// What NVIDIA recommends for Hopper, and PyTorch gives it there.
const WORKSPACE_BYTES: usize = 32 << 20;
/// `CUBLAS_GEMM_DEFAULT`: cuBLAS chooses the kernel.
const BEST_ALGORITHM: c_int = -1;

functions! {
    struct Functions {
        fn cublasCreate_v2(handle: *mut Handle);
        fn cublasSetStream_v2(handle: Handle, stream: Handle);
        fn cublasSetWorkspace_v2(handle: Handle, workspace: *mut u8, bytes: usize);
        fn cublasSaxpy_v2(
            handle: Handle, n: c_int, a: *const f32,
            x: *const f32, x_step: c_int, y: *mut f32, y_step: c_int
        );
        fn cublasSscal_v2(handle: Handle, n: c_int, a: *const f32, x: *mut f32, x_step: c_int);
        fn cublasSdot_v2(
            handle: Handle, n: c_int, x: *const f32, x_step: c_int,
            y: *const f32, y_step: c_int, result: *mut f32
        );
        fn cublasSnrm2_v2(handle: Handle, n: c_int, x: *const f32, x_step: c_int, result: *mut f32);
        fn cublasIsamax_v2(
            handle: Handle, n: c_int, x: *const f32, x_step: c_int, result: *mut c_int
        );
        fn cublasSgemv_v2(
            handle: Handle, operation: Operation, rows: c_int, columns: c_int,
            alpha: *const f32, matrix: *const f32, column_step: c_int, x: *const f32, x_step: c_int,
            beta: *const f32, y: *mut f32, y_step: c_int
        );
        fn cublasGemmEx(
            handle: Handle, a_operation: Operation, b_operation: Operation,
            m: c_int, n: c_int, k: c_int, alpha: *const c_void,
            a: *const c_void, a_type: c_int, a_step: c_int,
            b: *const c_void, b_type: c_int, b_step: c_int, beta: *const c_void,
            c: *mut c_void, c_type: c_int, c_step: c_int, sum_type: c_int, algorithm: c_int
        );
        fn cublasGemmStridedBatchedEx(
            handle: Handle, a_operation: Operation, b_operation: Operation,
            m: c_int, n: c_int, k: c_int, alpha: *const c_void,
            a: *const c_void, a_type: c_int, a_step: c_int, a_stride: i64,
            b: *const c_void, b_type: c_int, b_step: c_int, b_stride: i64, beta: *const c_void,
            c: *mut c_void, c_type: c_int, c_step: c_int, c_stride: i64,
            count: c_int, sum_type: c_int, algorithm: c_int
        );
    }
}

/// `cublasOperation_t`.
#[repr(C)]
enum Operation {
    None = 0,
    Transpose = 1,
}

/// An element type of cuBLAS's products.
pub trait Multiplied: Element {
    /// The type of its sums, and of alpha and beta.
    type Wide: From<u8>;
    /// Its `cudaDataType_t`.
    const TYPE: c_int;
    /// The `cublasComputeType_t` of `Wide`. None of these allows TF32.
    const SUM_TYPE: c_int;
}

macro_rules! multiplied {
    ($($element:ty = $code:expr, $wide:ty = $sum_code:expr;)*) => {$(
        impl Multiplied for $element {
            type Wide = $wide;
            const TYPE: c_int = $code;
            const SUM_TYPE: c_int = $sum_code;
        }
    )*};
}
multiplied! {
    f32 = 0, f32 = 68;
    f64 = 1, f64 = 70;
    f16 = 2, f32 = 68;
    bf16 = 14, f32 = 68;
    i8 = 3, i32 = 72;
    i32 = 10, i32 = 72;
}

/// What cuBLAS must do to a factor to get its transpose, and the step between its lines.
fn transposing<T: Element>(factor: &ArrayView<'_, T>) -> Result<(Operation, c_int)> {
    Ok(match *factor.shape() {
        [.., columns] if factor.is_contiguous() => (Operation::None, columns.try_into()?),
        [rows, _] if factor.t().is_contiguous() => (Operation::Transpose, rows.try_into()?),
        _ => bail!("the matrix has gaps"),
    })
}

/// A handle that lasts as long as the process.
pub struct Cublas {
    functions: Functions,
    handle: Handle,
    _workspace: Array<u8>,
}

impl Cublas {
    pub fn open(gpu: &Gpu) -> Result<Self> {
        // First, since the linker may not know the folder that holds it.
        Loaded::open("cublasLt", VERSIONS)?;
        let functions = Functions::find(Loaded::open("cublas", VERSIONS)?)?;
        let mut handle = null_mut();
        let mut workspace = Array::zeros(&gpu.device, [WORKSPACE_BYTES])?;
        // SAFETY: `handle` is a place for the answer, the stream is alive, and the workspace lasts
        // as long as the handle is used.
        gpu.in_context(|| unsafe {
            functions.cublasCreate_v2(&raw mut handle)?;
            functions.cublasSetStream_v2(handle, gpu.stream)?;
            // Setting the stream would undo this.
            functions.cublasSetWorkspace_v2(handle, workspace.as_mut_ptr(), WORKSPACE_BYTES)
        })?;
        Ok(Self {
            functions,
            handle,
            _workspace: workspace,
        })
    }

    #[inline]
    pub fn axpy(&self, a: f32, x: &ArrayView<'_, f32>, y: &mut Array<f32>) -> Result<()> {
        ensure!(x.strides() == [1] && x.len() == y.len(), "unequal vectors");
        let (n, x, y) = (x.len().try_into()?, x.as_ptr(), y.as_mut_ptr());
        // SAFETY: both hold `n` elements, and are freed in the stream's order.
        unsafe { (self.functions).cublasSaxpy_v2(self.handle, n, &a, x, 1, y, 1) }
    }

    pub fn scal(&self, a: f32, x: &mut Array<f32>) -> Result<()> {
        let (n, x) = (x.len().try_into()?, x.as_mut_ptr());
        // SAFETY: it holds `n` elements, and is freed in the stream's order.
        unsafe { (self.functions).cublasSscal_v2(self.handle, n, &a, x, 1) }
    }

    pub fn dot(&self, x: &Array<f32>, y: &Array<f32>) -> Result<f32> {
        ensure!(x.len() == y.len(), "unequal vectors");
        let (n, x, y, mut dot) = (x.len().try_into()?, x.as_ptr(), y.as_ptr(), 0.0);
        // SAFETY: both hold `n` elements, and the call waits until it has written `dot`.
        unsafe { (self.functions).cublasSdot_v2(self.handle, n, x, 1, y, 1, &raw mut dot)? };
        Ok(dot)
    }

    pub fn nrm2(&self, x: &Array<f32>) -> Result<f32> {
        let (n, x, mut norm) = (x.len().try_into()?, x.as_ptr(), 0.0);
        // SAFETY: it holds `n` elements, and the call waits until it has written `norm`.
        unsafe { (self.functions).cublasSnrm2_v2(self.handle, n, x, 1, &raw mut norm)? };
        Ok(norm)
    }

    /// Counts from 0, as ironwarp does.
    pub fn iamax(&self, x: &Array<f32>) -> Result<Option<usize>> {
        let (n, x, mut from_one) = (x.len().try_into()?, x.as_ptr(), 0);
        // SAFETY: it holds `n` elements, and the call waits until it has written `from_one`.
        unsafe { (self.functions).cublasIsamax_v2(self.handle, n, x, 1, &raw mut from_one)? };
        Ok(usize::try_from(from_one)?.checked_sub(1))
    }

    /// `y = matrix * x`, for a matrix that is contiguous by rows or by columns.
    pub fn gemv(
        &self,
        matrix: &ArrayView<'_, f32>,
        x: &Array<f32>,
        y: &mut Array<f32>,
    ) -> Result<()> {
        ensure!(
            matrix.shape() == [y.len(), x.len()],
            "the shapes don't match"
        );
        // cuBLAS stores by columns, so to it a matrix of rows is the transpose.
        let (operation, rows, columns) = if matrix.is_contiguous() {
            (Operation::Transpose, x.len(), y.len())
        } else {
            ensure!(matrix.t().is_contiguous(), "the matrix has gaps");
            (Operation::None, y.len(), x.len())
        };
        let (m, n) = (rows.try_into()?, columns.try_into()?);
        let (a, x, y) = (matrix.as_ptr(), x.as_ptr(), y.as_mut_ptr());
        let (functions, handle) = (&self.functions, self.handle);
        // SAFETY: the sizes were checked, and all three are freed in the stream's order.
        unsafe { functions.cublasSgemv_v2(handle, operation, m, n, &1.0, a, m, x, 1, &0.0, y, 1) }
    }

    /// `c = a b`, for matrices that are contiguous by rows or by columns, or contiguous batches.
    #[rustfmt::skip]
    pub fn gemm<T: Multiplied, U: Multiplied>(
        &self,
        [a, b]: [ArrayView<'_, T>; 2],
        c: &mut Array<U>,
    ) -> Result<()> {
        let (count, m, n, k) = match (a.shape(), b.shape(), c.shape()) {
            (&[m, k], b, &[rows, n]) if b == [k, n] && rows == m => (None, m, n, k),
            (&[count, m, k], b, c @ &[.., n]) if b == [count, k, n] && c == [count, m, n] => {
                (Some(count), m, n, k)
            }
            _ => bail!("the shapes don't match"),
        };
        let [a_stride, b_stride, c_stride] = [m * k, k * n, m * n].map(|len| len as i64);
        let (m, n, k) = (m.try_into()?, n.try_into()?, k.try_into()?);
        let ((a_operation, a_step), (b_operation, b_step)) = (transposing(&a)?, transposing(&b)?);
        let (a, b, c) = (a.as_ptr().cast(), b.as_ptr().cast(), c.as_mut_ptr().cast());
        let (one, zero) = (T::Wide::from(1), T::Wide::from(0));
        let (alpha, beta) = ((&raw const one).cast(), (&raw const zero).cast());
        // cuBLAS stores by columns, so it computes cᵀ = bᵀ aᵀ.
        // SAFETY: the sizes were checked, and all three are freed in the stream's order.
        unsafe {
            match count {
                None => self.functions.cublasGemmEx(
                    self.handle, b_operation, a_operation, n, m, k, alpha,
                    b, T::TYPE, b_step, a, T::TYPE, a_step, beta,
                    c, U::TYPE, n, T::SUM_TYPE, BEST_ALGORITHM,
                ),
                Some(count) => self.functions.cublasGemmStridedBatchedEx(
                    self.handle, b_operation, a_operation, n, m, k, alpha,
                    b, T::TYPE, b_step, b_stride, a, T::TYPE, a_step, a_stride, beta,
                    c, U::TYPE, n, c_stride, count.try_into()?, T::SUM_TYPE, BEST_ALGORITHM,
                ),
            }
        }
    }
}
