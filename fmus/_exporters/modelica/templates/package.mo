{% macro external() %}
annotation(
        Include = "#include \"${prefix}.c\"",
        IncludeDirectory = "modelica://${package}/Resources/Include");
{%- endmacro %}
{% macro triangle(color, fill) %}
annotation(Icon(graphics = {Polygon(
        points = {{-100, 100}, {100, 0}, {-100, -100}, {-100, 100}},
        lineColor = ${color}, fillColor = ${fill}, fillPattern = FillPattern.Solid)}));
{%- endmacro %}
{% set n = flanges | length %}
{% set port_count = n + n * n + 1 %}
{% set applied_count = held_count if not flanges else inputs | length + 2 * n %}
{% set parameter_values %}
{
      ${parameters | map(attribute="as_real") | join(",\n      ") or "0.0"}}
{%- endset %}
{% if flanges %}
{% import "flanges.mo" as coupling with context %}
{% endif %}
within;
package ${package} ${title}
  ${"model" if flanges else "block"} Drivetrain "The ${what}, stepped once every sample period"
    parameter Real samplePeriod(unit = "s") = ${period} "Time between two samples";
{% for parameter in parameters + start_switches %}
    parameter ${parameter.type} ${parameter.name}${parameter.attributes} = ${parameter.start}
      ${parameter.description}
      annotation(Dialog(group = ${parameter.group}));
{% endfor %}

{% for pin in icon.pins %}
    Interfaces.${pin.connector} ${pin.signal.name}${pin.signal.attributes if pin.signal not in flanges else ""}
      ${pin.signal.description}
      annotation(Placement(transformation(extent = ${pin.extent})));
{% endfor %}
{% if flanges %}
${coupling.support()}
{% endif %}
  protected
    parameter Real startTime(unit = "s", fixed = false);
    Internal.Kernel kernel = Internal.Kernel(getInstanceName());
    discrete Real steps(start = -1, fixed = true) "Steps taken; the first sample takes none";
    discrete Real held[${held_count}](each start = 0, each fixed = true) "Inputs at the last sample";
    discrete Real applied[${applied_count}](each start = 0, each fixed = true) "Inputs of the last step";
    discrete Real results[${outputs | length}] "Outputs at the last sample";
{% if flanges %}
${coupling.declarations()}
{% endif %}
  initial equation
    startTime = time;
    results = Internal.start(kernel, time, samplePeriod, ${parameter_values});
{% if flanges %}
${coupling.initial_equations()}
{% endif %}
  equation
    // Outputs follow from the inputs of the sample before, so feedback makes no algebraic loop.
    when sample(startTime, samplePeriod) then
      steps = pre(steps) + 1;
      // One by one, because OpenModelica 1.27 drops the pre() from a function's array argument.
{% for index in range(1, applied_count - 2 * n + 1) %}
      applied[${index}] = pre(held[${index}]);
{% endfor %}
{% for index in range(1, n + 1) %}
      applied[${inputs | length + index}] = pre(impulses[${index}]);
      applied[${inputs | length + n + index}] = pre(speeds[${index}]);
{% endfor %}
      results = Internal.advance(kernel, steps, applied);
    end when;
    when sample(startTime, samplePeriod) then
{% for input in inputs %}
      held[${loop.index}] = ${input.as_real};
{% else %}
      held[1] = 0;
{% endfor %}
    end when;
{% for output in outputs %}
    ${output.name} = ${output.from_real("results[%d]" % loop.index)};
{% endfor %}
{% if flanges %}
${coupling.equations()}
{% endif %}
    annotation(
      defaultComponentName = "drivetrain",
      Diagram(coordinateSystem(extent = ${icon.extent})),
      Icon(coordinateSystem(extent = ${icon.extent}), graphics = {
        Rectangle(extent = ${icon.extent}, lineColor = {0, 0, 127},
          fillColor = {255, 255, 255}, fillPattern = FillPattern.Solid),
        Rectangle(extent = {{-40, -4}, {40, 4}}, fillColor = {192, 192, 192},
          fillPattern = FillPattern.HorizontalCylinder),
        Rectangle(extent = {{-24, -30}, {-8, 30}}, fillColor = {192, 192, 192},
          fillPattern = FillPattern.HorizontalCylinder),
        Rectangle(extent = {{8, -16}, {24, 16}}, fillColor = {192, 192, 192},
          fillPattern = FillPattern.HorizontalCylinder),
{% for pin in icon.pins %}
        Text(extent = ${pin.label_extent}, textString = "${pin.signal.name}",
          horizontalAlignment = TextAlignment.${pin.side}),
{% endfor %}
        Text(extent = ${icon.title_extent}, textString = "%name", textColor = {0, 0, 255})}),
      Documentation(info = "<html>
<p>Every <code>samplePeriod</code> from the start of the run, the block shows the ${what}'s state
at that time, and reads the inputs that it holds over the next period.</p>
<p>Connect each input, or give it a value in a modifier. To turn inputs into parameters or to
have fewer outputs, edit the <code>[fmu]</code> lists of the model file and export again.</p>
</html>"));
  end Drivetrain;

  package Interfaces "Connectors that connect to those of the Modelica Standard Library"
    connector RealInput = input Real
      ${triangle("{0, 0, 127}", "{0, 0, 127}")}
    connector RealOutput = output Real
      ${triangle("{0, 0, 127}", "{255, 255, 255}")}
    connector BooleanInput = input Boolean
      ${triangle("{255, 0, 255}", "{255, 0, 255}")}
    connector BooleanOutput = output Boolean
      ${triangle("{255, 0, 255}", "{255, 255, 255}")}
    connector IntegerInput = input Integer
      ${triangle("{255, 127, 0}", "{255, 127, 0}")}
    connector IntegerOutput = output Integer
      ${triangle("{255, 127, 0}", "{255, 255, 255}")}
{% if flanges %}
${coupling.connector()}
{% endif %}
  end Interfaces;

  package Internal "Calls into the C sources"
    class Kernel
      extends ExternalObject;
      function constructor
        input String name;
        output Kernel kernel;
      external "C" kernel = ${prefix}_open(name) ${external()}
      end constructor;

      function destructor
        input Kernel kernel;
      external "C" sn_block_close(kernel) ${external()}
      end destructor;
    end Kernel;

    impure function start
      input Kernel kernel;
      input Real startTime;
      input Real period;
      input Real parameters[${parameters | length or 1}];
      output Real results[${outputs | length}];
    external "C" sn_block_start(kernel, startTime, period, parameters, results) ${external()}
    end start;

    impure function advance
      input Kernel kernel;
      input Real steps;
      input Real inputs[${applied_count}];
      output Real results[${outputs | length}];
    external "C" sn_block_advance(kernel, steps, inputs, results) ${external()}
    end advance;
{% if flanges %}

${coupling.functions()}
{% endif %}
  end Internal;

  annotation(Documentation(info = "<html><p>Generated by ${tool}.</p></html>"));
end ${package};
