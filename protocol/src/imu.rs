//! The `imu/<sensor>` topic.

use serde::{Deserialize, Serialize};

use crate::Version;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Imu {
    #[serde(default)]
    pub v: Version,
    pub captured_ns: i64,
    /// Along the camera's forward, left and up. Upright and at rest, it is `[0, 0, 9.81]`.
    pub acceleration_m_s2: [f32; 3],
}
