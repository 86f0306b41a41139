//! The tensors of a TFLite file: their shapes, and the values of the constant ones.
//! Fields are read by their index in TFLite's `schema.fbs`.

use half::slice::HalfFloatSliceExt;

use super::flatbuffer::Table;
use super::graph::Shape;
use super::{Refusal, require};

/// Far above any network that runs at a camera's rate, and a bound on what a hostile file can make us allocate.
pub const MOST_VALUES: usize = 1 << 26;

#[derive(Clone, Copy)]
pub struct Tensor<'a> {
    table: Table<'a>,
    data: &'a [u8],
}

impl<'a> Tensor<'a> {
    pub fn new(table: Table<'a>, buffers: &[Table<'a>]) -> Result<Self, Refusal> {
        let buffer =
            buffers.get(table.scalar(2, 0u32)? as usize).ok_or("a tensor's buffer is missing")?;
        Ok(Self { table, data: buffer.bytes(0)? })
    }

    pub fn name(&self) -> Result<&'a [u8], Refusal> {
        self.table.bytes(3)
    }

    pub fn dims(&self) -> Result<Vec<usize>, Refusal> {
        let dims: Vec<_> = self.table.list::<u32>(0)?.into_iter().map(|dim| dim as usize).collect();
        let len = dims.iter().fold(1usize, |len, &dim| len.saturating_mul(dim));
        require(
            dims.len() <= 4 && (1..=MOST_VALUES).contains(&len),
            "a tensor is empty or too large",
        )?;
        Ok(dims)
    }

    pub fn len(&self) -> Result<usize, Refusal> {
        Ok(self.dims()?.iter().product())
    }

    pub fn shape(&self) -> Result<Shape, Refusal> {
        match self.dims()?[..] {
            [1, height, width, channels] => Ok(Shape { height, width, channels }),
            _ => Err("a layer's shape is not 1 x height x width x channels".into()),
        }
    }

    pub fn counts(&self) -> impl Iterator<Item = usize> {
        self.data.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes) as usize)
    }

    pub fn floats(&self) -> Result<Vec<f32>, Refusal> {
        let stored = match self.table.scalar(1, 0u8)? {
            0 => self.data.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect(),
            1 => self
                .data
                .as_chunks()
                .0
                .iter()
                .map(|&b| half::f16::from_le_bytes(b))
                .collect::<Vec<_>>()
                .to_f32_vec(),
            _ => return Err("only float32 and float16 weights are supported".into()),
        };
        let values = match self.table.table(6)? {
            Some(sparsity) => self.densify(sparsity, &stored)?,
            None => stored,
        };
        require(values.len() == self.len()?, "a tensor's values do not fill its shape")?;
        Ok(values)
    }

    /// Expands weights whose last dimension is stored as compressed sparse rows.
    fn densify(&self, sparsity: Table, stored: &[f32]) -> Result<Vec<f32>, Refusal> {
        let dims = self.dims()?;
        let levels = sparsity.tables(2)?;
        let (Some(&row_len), Some(&last)) = (dims.last(), levels.last()) else {
            return Err("bad sparsity".into());
        };
        let in_order = sparsity.list::<i32>(0)?.into_iter().eq(0..dims.len() as i32);
        let (row_starts, columns) = (sparse_indices(last, 2)?, sparse_indices(last, 4)?);
        let mut dense = vec![0.0; self.len()?];
        let supported = in_order
            && row_starts.len() == dense.len() / row_len + 1
            && columns.len() == stored.len();
        require(supported, "only weights that are sparse in their last dimension are supported")?;
        for (row, span) in dense.chunks_mut(row_len).zip(row_starts.windows(2)) {
            let columns = columns.get(span[0]..span[1]).ok_or("a sparse row is out of range")?;
            for (&column, &value) in columns.iter().zip(&stored[span[0]..]) {
                *row.get_mut(column).ok_or("a sparse column is out of range")? = value;
            }
        }
        Ok(dense)
    }
}

/// A union of three widths: its tag is at `field`, and its table follows.
fn sparse_indices(level: Table, field: u16) -> Result<Vec<usize>, Refusal> {
    let table = level.table(field + 1)?.ok_or("sparse weights have no indices")?;
    Ok(match level.scalar(field, 0u8)? {
        1 => table.list::<u32>(0)?.into_iter().map(|index| index as usize).collect(),
        2 => table.list::<u16>(0)?.into_iter().map(usize::from).collect(),
        _ => table.bytes(0)?.iter().map(|&index| usize::from(index)).collect(),
    })
}
