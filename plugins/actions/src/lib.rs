//! Recognises what people do from their skeletons, and learns a new action from a few
//! demonstrations.

mod ddnet;
pub mod icarl;
pub mod learner;
pub mod skeleton;
