alias real = f32;

struct Line { is_curved: u32, slope: real, offset: real }

fn at(line: Line, x: real) -> real {
    return line.slope * select(x, sin(x), line.is_curved != 0) + line.offset;
}
