//! The plugins that are linked into the program. They run in a child process like any other.

use attune_sdk::abi::Table;

/// Each is `("name", attune_sdk::table::<TheType>())`.
pub const BUNDLED: &[(&str, Table)] = &[
    (attune_actions::NAME, attune_sdk::table::<attune_actions::ActionsPlugin>()),
    (attune_companion::NAME, attune_sdk::table::<attune_companion::Companion>()),
    ("imu", attune_sdk::table::<attune_companion::ImuPlugin>()),
    ("imitation", attune_sdk::table::<attune_imitation::Imitation>()),
    ("partner", attune_sdk::table::<attune_imitation::SimulatedPartner>()),
];

pub fn find(name: &str) -> Option<Table> {
    BUNDLED.iter().find(|(known, _)| *known == name).map(|(_, table)| *table)
}
