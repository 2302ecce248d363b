//! What tiles are fitted to: the host's vector registers and caches. Sizes are counted in doubles.

use llvmr_ir::target::HOST;

const ELEMENT_BYTES: i64 = 8;

/// Two pipelines with a latency of four cycles are kept busy by this many independent sums.
const SUMS_IN_FLIGHT: i64 = 8;
/// A register tile of this many columns still has a general register for the address of each.
const COLUMNS: i64 = 6;

#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// The elements in a vector register.
    pub lanes: i64,
    pub registers: i64,
    pub first_cache: i64,
    pub second_cache: i64,
}

/// The sums that are held in registers at once.
#[derive(Clone, Copy)]
pub struct RegisterTile {
    /// Vectors in a column.
    pub vectors: i64,
    pub columns: i64,
}

impl Machine {
    pub fn host() -> Self {
        let has = |feature| HOST.features.split(',').any(|own| own == feature);
        let lanes = match (has("+avx512f"), has("+avx")) {
            (true, _) => 8,
            (false, true) => 4,
            (false, false) => 2,
        };
        Self {
            lanes,
            registers: if cfg!(target_arch = "x86_64") && lanes < 8 { 16 } else { 32 },
            first_cache: cache_kilobytes(1).unwrap_or(32) * 1024 / ELEMENT_BYTES,
            second_cache: cache_kilobytes(2).unwrap_or(512) * 1024 / ELEMENT_BYTES,
        }
    }

    /// A quarter of the registers is left for the operands of the sums.
    pub fn register_tile(self, has_columns: bool) -> RegisterTile {
        if has_columns {
            RegisterTile { vectors: self.registers * 3 / 4 / COLUMNS, columns: COLUMNS }
        } else {
            RegisterTile { vectors: SUMS_IN_FLIGHT, columns: 1 }
        }
    }

    /// How many terms a register tile adds at a time: as many as leave its vector operands in two
    /// thirds of the first cache.
    pub fn panel_length(self) -> i64 {
        self.first_cache * 2 / 3 / (self.register_tile(true).vectors * self.lanes)
    }
}

/// The size of a core's cache for data. Only Linux tells, and not on every processor.
fn cache_kilobytes(level: u32) -> Option<i64> {
    (0..4).find_map(|index| {
        let folder = format!("/sys/devices/system/cpu/cpu0/cache/index{index}");
        let read = |name| std::fs::read_to_string(format!("{folder}/{name}")).ok();
        let is_wanted =
            read("level")?.trim().parse() == Ok(level) && read("type")?.trim() != "Instruction";
        let size = read("size")?.trim().strip_suffix('K')?.parse().ok()?;
        let plausible = if level == 1 { 8..=256 } else { 64..=1 << 15 };
        (is_wanted && plausible.contains(&size)).then_some(size)
    })
}
