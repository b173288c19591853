//! OpenACC's constructs.

use heddle_gimple::{Construct, Region};

use crate::translator::Translator;
use crate::{Result, unsupported};

impl<'a> Translator<'_, 'a> {
    pub fn openacc_region(&mut self, _region: &'a Region) -> Result<()> {
        unsupported("an OpenACC region")
    }

    pub fn openacc_construct(&mut self, _construct: &'a Construct) -> Result<()> {
        unsupported("an OpenACC loop")
    }
}
