//! The worker's own kernels: filling, inspecting and comparing buffers, and preparing the GPU for a timing.

use std::time::Duration;

use fortwarp_device::Architecture;
use fortwarp_device::job::{Buffer, Element, Fill};
use fortwarp_device::protocol::Compilation;
use fortwarp_device::result::Difference;

use crate::Result;
use crate::driver::{Arguments, Call, Context, Function, Memory, Module};
use crate::nvrtc::Cubin;

const BLOCK: u64 = 256;
const MAX_BLOCKS: u64 = 2048;
const READINGS: usize = 3;

pub struct Instruments {
    pub context: Context,
    readings: Memory,
    fill: Function,
    census: Function,
    difference: Function,
    evict: Function,
    spin: Function,
    empty: Function,
}

/// A job's buffer on the GPU.
pub struct Resident {
    pub buffer: Buffer,
    pub memory: Memory,
    list: Option<Memory>,
}

impl Instruments {
    pub fn compilation(architecture: Architecture) -> Compilation {
        let source = concat!(include_str!("fill.cu"), include_str!("instruments.cu")).into();
        Compilation { source, architecture, max_registers: None }
    }

    pub fn load(context: Context, cubin: &Cubin) -> Result<Self> {
        let module = Module::load(context, cubin)?;
        Ok(Self {
            context,
            readings: context.allocate(8 * READINGS as u64)?,
            fill: module.function("fortwarp_fill")?,
            census: module.function("fortwarp_census")?,
            difference: module.function("fortwarp_difference")?,
            evict: module.function("fortwarp_evict")?,
            spin: module.function("fortwarp_spin")?,
            empty: module.function("fortwarp_empty")?,
        })
    }

    /// Allocates and fills the buffer.
    pub fn place(&self, buffer: Buffer) -> Result<Resident> {
        let values = listed_values(&buffer.fill);
        let list = (!values.is_empty()).then(|| self.context.allocate(values.len() as u64)).transpose()?;
        list.iter().try_for_each(|list| list.write(&values))?;
        let resident = Resident { memory: self.context.allocate(buffer.bytes())?, list, buffer };
        self.refill(&resident)?;
        Ok(resident)
    }

    pub fn refill(&self, Resident { buffer, memory, list }: &Resident) -> Result<()> {
        let words = fill_arguments(buffer, memory.address(), list.as_ref().map_or(0, Memory::address));
        launch(&self.fill, buffer.count, &words)
    }

    /// How many items are NaN, infinite or subnormal.
    pub fn abnormal(&self, resident: &Resident) -> Result<u64> {
        Ok(self.census(&resident.buffer, &resident.memory)?.0)
    }

    pub fn difference(&self, expected: &Memory, Resident { buffer, memory, .. }: &Resident) -> Result<Difference> {
        let (_, mean) = self.census(buffer, expected)?;
        let words = [expected.address(), memory.address(), buffer.count, code(buffer.element), mean.to_bits()];
        let [unequal, both_nan, worst] = self.read(&self.difference, buffer.count, &words)?;
        let (buffer, element) = (buffer.name.clone(), buffer.element);
        Ok(Difference { buffer, element, unequal, both_nan, worst_error: f64::from_bits(worst) })
    }

    /// Pushes everything else out of the L2 cache.
    pub fn evict(&self, scratch: &Memory) -> Result<()> {
        let pairs = scratch.bytes() / 16;
        launch(&self.evict, pairs, &[self.readings.address(), scratch.address(), pairs])
    }

    /// Keeps the stream waiting, without touching the caches.
    pub fn spin(&self, duration: Duration) -> Result<()> {
        launch(&self.spin, 1, &[self.readings.address(), duration.as_nanos() as u64])
    }

    /// The share of `duration` for which other processes had the GPU.
    pub fn lost_share(&self, duration: Duration) -> Result<f64> {
        let [lost, watched, _] = self.read(&self.spin, 1, &[duration.as_nanos() as u64])?;
        Ok(lost as f64 / watched.max(1) as f64)
    }

    pub fn empty(&self) -> Result<()> {
        launch(&self.empty, 1, &[self.readings.address()])
    }

    fn census(&self, buffer: &Buffer, memory: &Memory) -> Result<(u64, f64)> {
        if !buffer.element.is_real() {
            return Ok((0, 0.0));
        }
        let words = [memory.address(), buffer.count, code(buffer.element)];
        let [abnormal, mean, _] = self.read(&self.census, buffer.count, &words)?;
        Ok((abnormal, f64::from_bits(mean)))
    }

    fn read(&self, function: &Function, items: u64, words: &[u64]) -> Result<[u64; READINGS]> {
        self.readings.write(&[0; 8 * READINGS])?;
        launch(function, items, &[&[self.readings.address()], words].concat())?;
        self.context.read_words(self.readings.address())
    }
}

fn launch(function: &Function, items: u64, words: &[u64]) -> Result<()> {
    let call = Call {
        function: function.clone(),
        grid: [items.div_ceil(BLOCK).clamp(1, MAX_BLOCKS) as u32, 1, 1],
        block: [items.clamp(1, BLOCK) as u32, 1, 1],
        dynamic_shared_bytes: 0,
        arguments: Arguments::of_words(words),
    };
    call.enqueue()
}

/// As `enum Element` in fill.cu.
fn code(element: Element) -> u64 {
    match element {
        Element::I8 => 0,
        Element::I16 => 1,
        Element::I32 => 2,
        Element::I64 => 3,
        Element::F32 => 4,
        Element::F64 => 5,
    }
}

fn listed_values(fill: &Fill) -> Vec<u8> {
    match fill {
        Fill::IntegerList { values } => values.iter().flat_map(|value| value.to_le_bytes()).collect(),
        Fill::RealList { values } => values.iter().flat_map(|value| value.to_le_bytes()).collect(),
        _ => Vec::new(),
    }
}

fn fill_arguments(buffer: &Buffer, address: u64, list: u64) -> [u64; 7] {
    let [recipe, a, b, c] = match buffer.fill {
        Fill::Reals { low, high, seed } => [0, low.to_bits(), high.to_bits(), seed],
        Fill::Integers { low, high, seed } => [1, low as u64, high as u64, seed],
        Fill::Sequence { first, step, period } => [2, first as u64, step as u64, period],
        Fill::Permutation { first, seed } => [3, first as u64, seed, 0],
        Fill::IntegerList { ref values } => [4, list, values.len() as u64, 0],
        Fill::RealList { ref values } => [5, list, values.len() as u64, 0],
    };
    [address, buffer.count, code(buffer.element), recipe, a, b, c]
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::process::Command;

    use super::*;

    const ONE_THREAD_ON_THE_CPU: &str = r#"
        #include <cstdio>
        #include <cstring>
        #define __device__
        #define __global__
        const struct { unsigned x; } blockIdx{0}, threadIdx{0}, blockDim{1}, gridDim{1};
        #define __clzll __builtin_clzll
        #define __dmul_rn(a, b) ((a) * (b))
        #define __double2ll_rz(a) ((long long)(a))
        #define __umul64hi(a, b) ((unsigned long long)((unsigned __int128)(a) * (b) >> 64))
        double __longlong_as_double(long long bits) { double real; memcpy(&real, &bits, 8); return real; }
    "#;

    #[test]
    fn the_fill_kernel_makes_the_bits_of_the_cpu() {
        let fills = [
            Fill::Reals { low: -90.1, high: 7.3, seed: 5 },
            Fill::Integers { low: -3, high: 1 << 40, seed: u64::MAX },
            Fill::Integers { low: i64::MIN, high: i64::MAX, seed: 1 },
            Fill::Sequence { first: 9, step: -4, period: 7 },
            Fill::Permutation { first: 1, seed: 2 },
            Fill::IntegerList { values: vec![3, -1, 70_000] },
            Fill::RealList { values: vec![0.1, -2.5] },
        ];
        let (mut calls, mut expected) = (String::new(), Vec::new());
        for fill in fills {
            for element in [Element::I8, Element::I16, Element::I32, Element::I64, Element::F32, Element::F64] {
                let buffer = Buffer { name: String::new(), element, count: 300, fill: fill.clone(), written: false };
                let list: String = listed_values(&fill).iter().map(|byte| format!("{byte},")).collect();
                let [_, count, code, recipe, a, b, c] = fill_arguments(&buffer, 0, 0);
                let a = if list.is_empty() { format!("{a}u") } else { "(u64)list".into() };
                calls += &format!(
                    "{{ alignas(8) unsigned char list[] = {{{list}0}}; u64 out[{count}];
                       fortwarp_fill(out, {count}, {code}, {recipe}, {a}, {b}u, {c}u); fwrite(out, 1, {}, stdout); }}",
                    buffer.bytes()
                );
                expected.extend(buffer.contents());
            }
        }
        let folder = tempfile::tempdir().unwrap();
        let (source, program) = (folder.path().join("fill.cpp"), folder.path().join("fill"));
        fs::write(&source, format!("{ONE_THREAD_ON_THE_CPU}{}int main() {{ {calls} }}", include_str!("fill.cu")))
            .unwrap();
        assert!(Command::new("g++").arg(&source).arg("-o").arg(&program).status().expect("g++ is needed").success());
        assert!(Command::new(program).output().unwrap().stdout == expected);
    }
}
