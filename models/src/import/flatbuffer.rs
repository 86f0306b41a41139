//! FlatBuffers tables without generated code. Each field is verified as it is read, so no file can cause a bad access.

use flatbuffers::{
    Follow, ForwardsUOffset, InvalidFlatbuffer, Vector, Verifiable, Verifier, VerifierOptions,
};

use super::Refusal;

#[derive(Clone, Copy)]
pub struct Table<'a>(flatbuffers::Table<'a>);

impl<'a> Follow<'a> for Table<'a> {
    type Inner = Self;

    unsafe fn follow(bytes: &'a [u8], position: usize) -> Self {
        // SAFETY: the caller guarantees that a table is at this position.
        Self(unsafe { flatbuffers::Table::new(bytes, position) })
    }
}

impl Verifiable for Table<'_> {
    fn run_verifier(verifier: &mut Verifier, position: usize) -> Result<(), InvalidFlatbuffer> {
        verifier.visit_table(position)?.finish();
        Ok(())
    }
}

impl From<InvalidFlatbuffer> for Refusal {
    fn from(_: InvalidFlatbuffer) -> Self {
        Self("the file is damaged or cut short".into())
    }
}

impl<'a> Table<'a> {
    pub fn root(bytes: &'a [u8]) -> Result<Self, Refusal> {
        Ok(flatbuffers::root::<Self>(bytes)?)
    }

    fn field<T: Follow<'a> + Verifiable + 'a>(
        self,
        index: u16,
    ) -> Result<Option<T::Inner>, Refusal> {
        let slot = flatbuffers::field_index_to_field_offset(index);
        let options = VerifierOptions::default();
        Verifier::new(&options, self.0.buf())
            .visit_table(self.0.loc())?
            .visit_field::<T>("", slot, false)?
            .finish();
        // SAFETY: the field has just been verified to hold a `T`.
        Ok(unsafe { self.0.get::<T>(slot, None) })
    }

    pub fn scalar<T: Follow<'a, Inner = T> + Verifiable + 'a>(
        self,
        index: u16,
        default: T,
    ) -> Result<T, Refusal> {
        Ok(self.field::<T>(index)?.unwrap_or(default))
    }

    pub fn table(self, index: u16) -> Result<Option<Self>, Refusal> {
        self.field::<ForwardsUOffset<Self>>(index)
    }

    pub fn tables(self, index: u16) -> Result<Vec<Self>, Refusal> {
        self.list::<ForwardsUOffset<Self>>(index)
    }

    pub fn list<T: Follow<'a> + 'a>(self, index: u16) -> Result<Vec<T::Inner>, Refusal>
    where
        Vector<'a, T>: Verifiable,
    {
        Ok(self
            .field::<ForwardsUOffset<Vector<T>>>(index)?
            .map(|items| items.iter().collect())
            .unwrap_or_default())
    }

    /// A byte vector, or a string without its terminator.
    pub fn bytes(self, index: u16) -> Result<&'a [u8], Refusal> {
        Ok(self
            .field::<ForwardsUOffset<Vector<u8>>>(index)?
            .map(|bytes| bytes.bytes())
            .unwrap_or_default())
    }
}
